//! The `tapemill` command.

fn main() -> std::process::ExitCode {
    tapemill::cli::main(std::env::args_os()).into()
}
