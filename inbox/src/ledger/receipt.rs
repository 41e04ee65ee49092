//! Claiming an event's receipt.

use hookonce_core::{Event, Fate};

use super::Ledger;
use super::dialect::{Dialect, Value};
use super::fault::Fault;
use super::port::Port;
use crate::clock::{self, Micros};

/// The table's format. A later format that this code must not touch says so in a row of its own.
const FORMAT: i64 = 1;

/// A row of the table.
struct Receipt {
    /// Random, so that a writer can tell its own row from a rival's without a count of affected rows.
    claim: i64,
    received_at: Micros,
    digest: String,
    minted_id: Option<String>,
}

/// What the receipt is kept under: the id, or the key that repeats where ids are minted.
pub(super) fn key(event: &Event) -> &str {
    event.window.as_ref().map_or(&event.id, |window| &window.key)
}

/// Inserts the receipt, waiting for any transaction that holds the same one. `then` is SQL that goes with
/// the insert, whatever comes of it.
pub(super) async fn claim(
    port: &mut Port,
    ledger: &Ledger,
    event: &Event,
    now: Micros,
    then: Option<String>,
) -> Result<Fate, Fault> {
    let (claim, digest) = (random(), event.digest_hex());
    let expired = event.window.as_ref().map(|window| now - clock::span(window.length));
    let values = [
        ("scope", Value::Name(ledger.scope())),
        ("environment", Value::Name(&event.environment)),
        ("source", Value::Name(&event.source)),
        ("id", Value::Name(key(event))),
        ("minted_id", Value::Name(if expired.is_some() { &event.id } else { "" })),
        ("digest", Value::Digest(&digest)),
        ("claim", Value::Number(claim)),
        ("now", Value::Number(now)),
        ("before", Value::Number(expired.unwrap_or(0))),
    ];
    port.queue("claim", &values);
    port.queue("claimed", &[]);
    then.into_iter().for_each(|sql| port.queue_sql(sql));
    if port.send().await?.is_some_and(|row| row == "new") {
        return Ok(Fate::New);
    }
    let mut receipt = read(port, &values).await?;
    if receipt.claim != claim && expired.is_some_and(|expired| receipt.received_at <= expired) {
        port.queue("make_durable", &[]);
        port.queue("renew", &values);
        port.send().await?;
        receipt = read(port, &values).await?;
    }
    Ok(if receipt.claim == claim {
        Fate::New
    } else if receipt.digest != digest && !event.body_may_change && event.window.is_none() {
        Fate::Conflict { quarantined: false }
    } else {
        Fate::Duplicate { event_id: receipt.minted_id.unwrap_or_else(|| key(event).to_owned()) }
    })
}

pub(super) async fn check_format(port: &mut Port) -> Result<(), Fault> {
    match port.query("format", &[]).await?.map(|row| row.parse::<i64>()) {
        None | Some(Ok(..=FORMAT)) => Ok(()),
        Some(Ok(format)) => Err(Fault::Setup(format!(
            "the ledger's table has format {format}, and this version of hookonce knows {FORMAT}: upgrade hookonce"
        ))),
        Some(Err(_)) => Err(Fault::garbled()),
    }
}

/// From the system, because forked processes would share a generator's state.
pub(super) fn random() -> i64 {
    (getrandom::u64().expect("the system has a random source") >> 1) as i64
}

async fn read(port: &mut Port, values: &[(&str, Value<'_>)]) -> Result<Receipt, Fault> {
    let row = port.query("read", values).await?.ok_or_else(|| {
        let message =
            "the ledger cannot read a receipt back: it was pruned just now, or the driver gives no rows";
        Fault::Store(message.to_owned())
    })?;
    parse(&row, port.dialect).ok_or_else(Fault::garbled)
}

fn parse(row: &str, dialect: Dialect) -> Option<Receipt> {
    let mut fields = row.splitn(4, ' ');
    Some(Receipt {
        claim: fields.next()?.parse().ok()?,
        received_at: fields.next()?.parse().ok()?,
        digest: fields.next()?.to_owned(),
        minted_id: fields.next().and_then(|id| dialect.decode(id)),
    })
}
