//! The command line, for `lib/command.ts`.

use napi_derive::napi;

/// Blocks until the command ends: its process has nothing else to do.
#[napi(catch_unwind)]
pub fn run_command(args: Vec<String>) -> u8 {
    hookonce_cli::run(args)
}
