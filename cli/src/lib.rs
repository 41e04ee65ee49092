//! The `hookonce` command. Each package's launcher only calls [`run`].

// The frame lands ahead of the commands that use it.
#![allow(dead_code)]

mod endpoint;
mod exit;
mod input;
mod output;
mod profiles;
mod table;
mod text;
mod time;

use std::ffi::OsString;
use std::iter;

use clap::{Parser, Subcommand};

use exit::{Exit, Result};
use output::Output;

/// Runs the command that `args` (without the program's name) give, and returns its exit code.
///
/// It sets no signal handler, so the caller should leave Ctrl-C to end the process.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let args = iter::once(OsString::from("hookonce")).chain(args.into_iter().map(Into::into));
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(help_or_mistake) => {
            let _ = help_or_mistake.print();
            return if help_or_mistake.use_stderr() { Exit::Misuse } else { Exit::Fine } as u8;
        }
    };
    let output = Output::new(cli.json);
    let ended = cli.command.run(&output).and_then(|exit| output.finish().map(|()| exit));
    ended.unwrap_or_else(|failure| {
        output.error(&failure);
        Exit::Misuse
    }) as u8
}

/// Rehearse a webhook sender, and look after an inbox.
#[derive(Parser)]
#[command(
    name = "hookonce",
    version,
    after_help = "Exit codes: 0 fine, 1 a finding, 2 the command could not be carried out."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON, for scripts
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the built-in senders, or describe one
    Profiles(profiles::Args),
}

impl Command {
    fn run(self, output: &Output) -> Result<Exit> {
        match self {
            Self::Profiles(args) => profiles::run(args, output),
        }
    }
}
