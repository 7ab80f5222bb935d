//! The `fortdiff` command.

// Trees are many short-lived large vectors, which the system allocator returns to the kernel each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    fortdiff::cli::main()
}
