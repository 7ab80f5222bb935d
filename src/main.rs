//! The `fortdiff` command.

// The analyses make many small allocations, on all threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    fortdiff::cli::main()
}
