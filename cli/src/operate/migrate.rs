//! `hookonce migrate`: for a deploy step, where the application's own role may not change the schema.

use hookonce_inbox::Filter;
use serde_json::json;

use super::Database;
use crate::exit::{Exit, Result};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    database: Database,
    /// Make the inbox if there is none
    #[arg(long)]
    create: bool,
}

pub fn run(args: Args, output: &Output) -> Result<Exit> {
    // Opening migrates. It lets a database that is down pass, which a question does not.
    let inbox = args.database.connect(!args.create)?;
    inbox.stats(&Filter::default())?;
    let location = inbox.location();
    output.report(&json!({ "inbox": location }), || output.line(format!("{location} is up to date.")))?;
    Ok(Exit::Fine)
}
