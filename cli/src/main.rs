//! The command on its own, for the crate's tests. Users get it from the Python or the Node package.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    hookonce_cli::run(env::args_os().skip(1)).into()
}
