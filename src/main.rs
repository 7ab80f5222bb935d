//! The `fortdiff` command.

fn main() -> std::process::ExitCode {
    fortdiff::cli::main()
}
