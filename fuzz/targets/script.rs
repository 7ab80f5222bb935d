#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fortdiff_fuzz::checks::script(input));
