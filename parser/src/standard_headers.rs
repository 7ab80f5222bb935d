//! The headers of C, of common parts of POSIX, and of OpenMP and OpenACC. No project holds them, but it is known
//! which macros they may define or test.

const NAMES: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal \
    stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string tgmath time wchar wctype \
    pthread sys/time sys/types unistd omp openacc";

/// Those of C23, 7.33, and of POSIX.1-2024, XSH 2.2.2.
const PREFIXES: &str = "_ ATOMIC_ CLOCK CMPLX DBL_ DEC EXIT_ FD_ FE_ FLT_ FP_ F_ HUGE_ INT ITIMER_ LC_ LDBL_ L_ MATH_ \
    M_ POSIX_ PRI PTHREAD_ SA_ SCHED_ SCN SEEK_ SIG STD TIME UINT";
const SUFFIXES: &str = "_BIT _MAX _MIN _OK _WIDTH";
const OTHERS: &str = "BUFSIZ I INFINITY MAXFLOAT NAN NDEBUG NULL WEOF";

/// `operand` is that of an `#include`, with its quotes or brackets.
pub fn is_standard_header(operand: &[u8]) -> bool {
    let name = operand.get(1..operand.len().saturating_sub(1)).and_then(|it| it.strip_suffix(b".h"));
    NAMES.split(' ').any(|known| Some(known.as_bytes()) == name)
}

/// Whether a program defines a macro to change what such a header gives it.
pub fn configures_standard_headers(name: &[u8]) -> bool {
    let is_feature_test = name.starts_with(b"_")
        && [&b"_SOURCE"[..], b"_BITS", b"_STDC_", b"_REENTRANT"]
            .iter()
            .any(|part| memchr::memmem::find(name, part).is_some());
    is_feature_test || name == b"NDEBUG"
}

/// Whether such a header may define or test a name. Any function of the library may also be a macro.
pub(crate) fn may_concern(name: &[u8]) -> bool {
    let is_error_code = name.starts_with(b"E") && !name.contains(&b'_');
    name.first().is_some_and(u8::is_ascii_lowercase)
        || is_error_code
        || PREFIXES.split(' ').any(|prefix| name.starts_with(prefix.as_bytes()))
        || SUFFIXES.split(' ').any(|suffix| name.ends_with(suffix.as_bytes()))
        || OTHERS.split(' ').any(|other| name == other.as_bytes())
}
