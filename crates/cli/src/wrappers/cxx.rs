//! `warpomp c++` as a single executable.

mod delegate;

fn main() -> std::process::ExitCode {
    delegate::exec_subcommand("c++")
}
