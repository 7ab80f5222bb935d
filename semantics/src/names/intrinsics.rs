//! The names of Fortran's intrinsic procedures, by how long programs have had to avoid them.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IntrinsicOrigin {
    /// Libraries came after these, and at most extend them to their own types.
    Fortran95,
    /// A later standard or a compiler. Programs and libraries may have procedures of these names.
    Later,
}

const FORTRAN_95: &str = "abs achar acos adjustl adjustr aimag aint all allocated alog alog10 amax0 amax1 amin0 amin1 \
    amod anint any asin associated atan atan2 bit_size btest cabs ccos ceiling cexp char clog cmplx conjg cos cosh \
    count cpu_time cshift csin csqrt dabs dacos dasin datan datan2 date_and_time dble dcos dcosh ddim dexp digits dim \
    dint dlog dlog10 dmax1 dmin1 dmod dnint dot_product dprod dsign dsin dsinh dsqrt dtan dtanh eoshift epsilon exp \
    exponent float floor fraction huge iabs iachar iand ibclr ibits ibset ichar idim idint idnint ieor ifix index int \
    ior ishft ishftc isign kind lbound len len_trim lge lgt lle llt log log10 logical matmul max max0 max1 maxexponent \
    maxloc maxval merge min min0 min1 minexponent minloc minval mod modulo mvbits nearest nint not null pack precision \
    present product radix random_number random_seed range real repeat reshape rrspacing scale scan selected_int_kind \
    selected_real_kind set_exponent shape sign sin sinh size sngl spacing spread sqrt sum system_clock tan tanh tiny \
    transfer transpose trim ubound unpack verify";

const LATER: &str = "abort access acosd acosh acospi alarm algama and asind asinh asinpi atan2d atan2pi atand atanh \
    atanpi atomic_add atomic_and atomic_cas atomic_define atomic_fetch_add atomic_fetch_and atomic_fetch_or \
    atomic_fetch_xor atomic_or atomic_ref atomic_xor backtrace besj0 besj1 besjn bessel_j0 bessel_j1 bessel_jn \
    bessel_y0 bessel_y1 bessel_yn besy0 besy1 besyn bge bgt ble blt ccotan cdabs cdcos cdexp cdlog cdsin cdsqrt chdir \
    chmod co_broadcast co_max co_min co_reduce co_sum command_argument_count complex cosd coshape cospi cotan cotand \
    ctime dacosd dacosh dasind dasinh datan2d datand datanh date dbesj0 dbesj1 dbesjn dbesy0 dbesy1 dbesyn dcmplx \
    dconjg dcosd dcotan dcotand derf derfc dfloat dgamma dimag dlgama dreal dshiftl dshiftr dsind dtand dtime eof erf \
    erfc erfc_scaled errsns etime event_query execute_command_line exit extends_type_of failed_images fdate fget fgetc \
    findloc flush fnum fput fputc free fseek fstat ftell gamma gerror get_command get_command_argument \
    get_environment_variable get_team getarg getcwd getenv getgid getlog getpid getuid gmtime hostnm hypot iall iany \
    iargc idate ierrno imag image_index image_status imagpart int2 int8 iparity irand is_contiguous is_iostat_end \
    is_iostat_eor isatty isnan itime izext jzext kill lcobound leadz lgamma link lnblnk loc log_gamma long lshift lstat \
    ltime malloc maskl maskr mclock mclock8 merge_bits move_alloc nargs new_line next norm2 num_images or out_of_range \
    parity perror popcnt poppar previous qcmplx qext qfloat qreal ran rand random_init randu ranf rank realpart reduce \
    rename rshift same_type_as secnds second selected_char_kind selected_logical_kind shifta shiftl shiftr short signal \
    sind sinpi sizeof sleep split srand stat stopped_images storage_size symlnk system tand tanpi team_number \
    this_image time time8 tokenize trailz ttynam ucobound umask unlink xor zabs zcos zcotan zexp zext zlog zsin zsqrt";

/// `None` if neither a standard nor GNU's or Intel's compiler has an intrinsic of this name.
pub fn intrinsic_origin(name: &[u8]) -> Option<IntrinsicOrigin> {
    static ORIGINS: LazyLock<FxHashMap<&[u8], IntrinsicOrigin>> = LazyLock::new(|| {
        let lists = [(FORTRAN_95, IntrinsicOrigin::Fortran95), (LATER, IntrinsicOrigin::Later)];
        let rows =
            |(names, origin): (&'static str, _)| names.split(' ').map(move |name| (name.as_bytes(), origin));
        lists.into_iter().flat_map(rows).collect()
    });
    ORIGINS.get(name).copied()
}
