//! What Fortran's intrinsic procedures, and those of the OpenMP library, do.

/// How an intrinsic function's result depends on its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// Element by element, of its first argument's type.
    Elemental,
    /// Element by element, of another type.
    ElementalTo(Yields),
    /// An array to a value of its type.
    Reduction,
    /// Reads only shapes and types.
    Inquiry(Yields),
    Other(Yields),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yields {
    Integer,
    Logical,
    Character,
    /// Of its first argument's type.
    Same,
    /// Real, of its first argument's kind.
    Part,
    Unknown,
}

const FUNCTIONS: [(Function, &str); 14] = [
    (
        Function::Elemental,
        "acos acosh asin asinh atan atan2 atanh conjg cos cosh dacos dasin datan datan2 dconjg dcos dcosh ddim dexp dim \
         dlog dlog10 dmax1 dmin1 dmod dsign dsin dsinh dsqrt dtan dtanh erf erfc exp fraction gamma hypot iand ibclr ibits \
         ibset idim ieor ior ishft isign log log10 log_gamma alog alog10 amax1 amin1 amod merge modulo nearest not scale \
         shiftl shiftr sign sin sinh spacing sqrt tan tanh dabs iabs",
    ),
    (Function::ElementalTo(Yields::Part), "abs aimag dimag cabs"),
    (
        Function::ElementalTo(Yields::Integer),
        "ceiling floor nint idnint ifix idint exponent ichar iachar index len_trim scan verify popcnt",
    ),
    (Function::ElementalTo(Yields::Logical), "btest isnan lge lgt lle llt"),
    (Function::ElementalTo(Yields::Character), "achar char adjustl adjustr"),
    (Function::ElementalTo(Yields::Unknown), "aint anint cmplx dcmplx dprod logical"),
    (Function::Reduction, "sum product maxval minval norm2 all any"),
    (
        Function::Inquiry(Yields::Integer),
        "size lbound ubound shape len kind rank digits precision range radix maxexponent minexponent bit_size storage_size",
    ),
    (Function::Inquiry(Yields::Logical), "allocated associated present is_contiguous"),
    (Function::Inquiry(Yields::Same), "epsilon huge tiny"),
    (Function::Other(Yields::Integer), "count maxloc minloc findloc selected_real_kind selected_int_kind"),
    (Function::Other(Yields::Character), "trim repeat new_line"),
    (Function::Other(Yields::Same), "reshape spread transpose cshift eoshift pack"),
    (Function::Other(Yields::Unknown), "dot_product matmul transfer unpack null"),
];

/// Each subroutine with the positions of the arguments that it sets.
const SUBROUTINES: [(&str, &[usize]); 5] = [
    ("random_number", &[0]),
    ("cpu_time", &[0]),
    ("system_clock", &[0, 1, 2]),
    ("date_and_time", &[0, 1, 2, 3]),
    ("sleep", &[]),
];

pub fn function(name: &[u8]) -> Option<Function> {
    static TABLE: std::sync::LazyLock<rustc_hash::FxHashMap<&[u8], Function>> =
        std::sync::LazyLock::new(|| {
            let rows = FUNCTIONS.iter().flat_map(|&(function, names)| {
                names.split_whitespace().map(move |name| (name.as_bytes(), function))
            });
            rows.collect()
        });
    TABLE.get(name).copied()
}

pub fn subroutine_outputs(name: &[u8]) -> Option<&'static [usize]> {
    SUBROUTINES.iter().find(|(known, _)| known.as_bytes() == name).map(|&(_, outputs)| outputs)
}
