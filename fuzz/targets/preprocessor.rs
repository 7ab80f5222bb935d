#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fortdiff_fuzz::checks::preprocessor(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fortdiff_fuzz::mutate(data, size, max_size, seed)
});
