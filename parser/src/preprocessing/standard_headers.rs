//! The headers of ISO C and of the directive standards. No project holds them, but it is known which macros they may define.

const NAMES: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal \
    stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath \
    threads time uchar wchar wctype omp openacc";

/// Those of C23, 7.33, and of the math constants of POSIX.
const PREFIXES: &str = "_ ATOMIC_ CLOCK CMPLX DBL_ DEC EXIT_ FE_ FLT_ FP_ HUGE_ INT LC_ LDBL_ L_ MATH_ M_ PRI SCN \
    SEEK_ SIG TIME_ UINT";
const SUFFIXES: &str = "_BIT _MAX _MIN _WIDTH";
const OTHERS: &str = "BUFSIZ I INFINITY MAXFLOAT NAN NDEBUG NULL WEOF";

/// `operand` has its angle brackets.
pub(super) fn is_standard(operand: &[u8]) -> bool {
    let name = operand.strip_prefix(b"<").and_then(|it| it.strip_suffix(b".h>"));
    NAMES.split(' ').any(|known| Some(known.as_bytes()) == name)
}

/// Whether such a header may define or test a name. Any function of the library may also be a macro.
pub(super) fn may_concern(name: &[u8]) -> bool {
    let is_error_code = name.starts_with(b"E") && !name.contains(&b'_');
    name.first().is_some_and(u8::is_ascii_lowercase)
        || is_error_code
        || PREFIXES.split(' ').any(|prefix| name.starts_with(prefix.as_bytes()))
        || SUFFIXES.split(' ').any(|suffix| name.ends_with(suffix.as_bytes()))
        || OTHERS.split(' ').any(|other| name == other.as_bytes())
}
