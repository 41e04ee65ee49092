//! A transaction's way: the receipts, then each new event's action inside a savepoint.
//!
//! The savepoint undoes a discarded action and keeps its receipt. Releasing it also fails if the action ended
//! the transaction or left it aborted, where a bare `COMMIT` would report success. `guard.rs` deals with what
//! such an action has committed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hookonce_core::{Event, SignatureUse, Source, StoreOutcome};

use super::dialect::{Dialect, Value, milliseconds};
use super::fault::Fault;
use super::guard::{CommitBlock, random};
use super::port::{Answer, Port, Step};
use super::receipt::{self, Recorded};
use super::settings::Settings;
use super::versions::Versions;
use crate::clock::Micros;
use crate::log::label;

const NAME: &str = "hookonce";
const SAVEPOINT: &str = "SAVEPOINT hookonce";

/// What a transaction is asked to record.
#[derive(Clone)]
pub(super) struct Entry {
    pub ledger: Arc<Settings>,
    pub events: Arc<[Event]>,
    /// The signature that they came under, if it admits one event.
    pub signature: Option<(Source, Arc<SignatureUse>)>,
    pub now: Micros,
    /// For `receive`. Otherwise a `Discard` is an exception like any other, and a conflict is an error.
    pub is_delivery: bool,
    /// An event that is older than one which had its action gets a receipt, and no action.
    pub latest: bool,
}

/// In a transaction of the ledger's own.
pub(super) async fn own(port: &mut Port, entry: &Entry, timeout: Duration) -> Result<Vec<Recorded>, Fault> {
    if !entry.ledger.checked.load(Relaxed) {
        probe(port, Fault::AUTOCOMMIT).await?;
    }
    let wait = milliseconds(timeout);
    let seconds = (wait / 1000).max(1);
    port.queue("configure", &[("milliseconds", Value::Setting(wait)), ("seconds", Value::Setting(seconds))]);
    let recorded = async {
        let recorded = record(port, entry).await?;
        port.queue("restore", &[]);
        port.conclude().await.map(|()| recorded).map_err(Fault::of_release)
    }
    .await;
    if recorded.is_err() {
        let _ = port.query("restore", &[]).await;
    }
    recorded
}

/// In the caller's transaction. A failure takes the receipt back, as the caller may catch it and commit.
pub(super) async fn join(port: &mut Port, entry: &Entry) -> Result<Vec<Recorded>, Fault> {
    // An action may call `once`, and MySQL forgets a savepoint whose name is used again.
    let name = format!("{NAME}_{:x}", random());
    let (savepoint, block) = (format!("SAVEPOINT {name}"), CommitBlock::new(port, &name));
    if port.dialect == Dialect::Postgres {
        // It refuses a savepoint outside a transaction, so it needs no probe.
        port.queue_sql(savepoint.clone());
        port.send().await.map_err(|fault| if fault.lacks_savepoint() { Fault::OUTSIDE } else { fault })?;
    } else {
        probe(port, Fault::OUTSIDE).await?;
        port.queue_sql(savepoint.clone());
    }
    let recorded = async {
        block.iter().for_each(|block| port.queue_sql(block.open()));
        let mut recorded = claim_all(port, entry, None).await?;
        let mut versions = lock_subjects(port, entry, &mut recorded).await?;
        if let [Recorded { event, outcome: outcome @ StoreOutcome::New, .. }] = &mut recorded[..] {
            *outcome = act_in_turn(port, entry, &mut versions, event).await?;
        }
        block.iter().for_each(|block| port.queue_sql(block.close()));
        port.queue_sql(format!("RELEASE {savepoint}"));
        versions.save(port, &entry.ledger);
        recorded.iter_mut().for_each(|one| port.queue_statement(one.finish.take()));
        port.send().await.map(|_| recorded).map_err(Fault::of_release)
    }
    .await;
    if recorded.is_err() {
        port.queue_sql(format!("ROLLBACK TO {savepoint}"));
        port.queue_sql(format!("RELEASE {savepoint}"));
        let _ = port.send().await;
    }
    recorded
}

/// Leaves the statements that follow the last action queued, to go with the commit.
async fn record(port: &mut Port, entry: &Entry) -> Result<Vec<Recorded>, Fault> {
    let block = CommitBlock::new(port, NAME);
    // With a block, only a discarded action needs a savepoint, and only the next action needs it released.
    let mut savepoint = (block.is_none() || entry.is_delivery).then(|| SAVEPOINT.to_owned());
    let mut unopened = block.as_ref().map(CommitBlock::open);
    // Where they cost no round trip, both are made for a lone event before they are known to be needed.
    let is_early = port.is_script() && matches!(&entry.events[..], [event] if event.window.is_none());
    unopened.take_if(|_| is_early).into_iter().for_each(|sql| port.queue_sql(sql));
    let mut recorded = claim_all(port, entry, savepoint.take_if(|_| is_early)).await?;
    let mut versions = lock_subjects(port, entry, &mut recorded).await?;
    let new: Vec<_> = recorded.iter_mut().filter(|one| one.outcome == StoreOutcome::New).collect();
    let count = new.len();
    for (at, Recorded { event, outcome, finish, .. }) in new.into_iter().enumerate() {
        unopened.take().into_iter().chain(savepoint).for_each(|sql| port.queue_sql(sql));
        port.send().await.map_err(Fault::of_release)?;
        *outcome = act_in_turn(port, entry, &mut versions, event).await?;
        if *outcome == StoreOutcome::Discarded {
            port.queue_sql(format!("ROLLBACK TO {SAVEPOINT}"));
        }
        if block.is_none() || at + 1 < count {
            port.queue_sql(format!("RELEASE {SAVEPOINT}"));
        }
        port.queue_statement(finish.take());
        savepoint = Some(SAVEPOINT.to_owned());
    }
    if let Some(block) = block.filter(|_| unopened.is_none()) {
        port.queue_sql(block.close());
    }
    versions.save(port, &entry.ledger);
    Ok(recorded)
}

/// In the order of their keys, or two batches that overlap would deadlock.
async fn claim_all(port: &mut Port, entry: &Entry, mut then: Option<String>) -> Result<Vec<Recorded>, Fault> {
    let mut events = entry.events.to_vec();
    let mut recorded = Vec::new();
    if let Some((source, signature)) = &entry.signature {
        let conflicts =
            receipt::use_signature(port, &entry.ledger, (source, signature), &mut events, entry.now).await?;
        recorded.extend(conflicts.into_iter().flatten().enumerate());
    }
    let mut order: Vec<_> = events.into_iter().enumerate().collect();
    order.sort_by(|(_, one), (_, other)| one.key().cmp(other.key()));
    for (at, event) in order {
        recorded.push((at, receipt::claim(port, &entry.ledger, event, entry.now, then.take()).await?));
    }
    recorded.sort_by_key(|(at, _)| *at);
    let recorded: Vec<_> = recorded.into_iter().map(|(_, one)| one).collect();
    if let [Recorded { event, outcome: StoreOutcome::Conflict { .. }, .. }] = &recorded[..]
        && !entry.is_delivery
    {
        return Err(Fault::Store(format!("{} has a receipt for another body", label(event))));
    }
    // After the first write, because SQLite does not wait for a lock in a transaction that began by reading.
    if !entry.ledger.checked.load(Relaxed) {
        receipt::check_format(port).await?;
        entry.ledger.checked.store(true, Relaxed);
    }
    Ok(recorded)
}

/// After all receipts, so that every transaction takes its locks in one order.
async fn lock_subjects(port: &mut Port, entry: &Entry, recorded: &mut [Recorded]) -> Result<Versions, Fault> {
    let mut events = Vec::new();
    for Recorded { event, .. } in recorded.iter_mut().filter(|one| one.outcome == StoreOutcome::New) {
        event.keep_order();
        events.extend(entry.latest.then_some(&*event));
    }
    Versions::lock(port, &entry.ledger, events).await
}

async fn act_in_turn(
    port: &mut Port,
    entry: &Entry,
    versions: &mut Versions,
    event: &mut Event,
) -> Result<StoreOutcome, Fault> {
    let (is_due, advance) = versions.admit(event);
    let outcome = if is_due { act(port, entry, event).await? } else { StoreOutcome::Superseded };
    if outcome != StoreOutcome::Discarded {
        versions.advance(advance);
    }
    Ok(outcome)
}

async fn act(port: &mut Port, entry: &Entry, event: &Event) -> Result<StoreOutcome, Fault> {
    // Once accepted, an event is known by its own id: `once` in another scope must not apply the window again.
    match port.ask(Step::Act(Event { window: None, judged_by: None, ..event.clone() })).await {
        Answer::Rows(_) => Ok(StoreOutcome::New),
        Answer::Discarded(_) if entry.is_delivery => Ok(StoreOutcome::Discarded),
        Answer::Discarded(thrown) | Answer::Failed(thrown) => Err(Fault::of_action(thrown)),
        Answer::Deferred => Err(Fault::Deferred),
    }
}

/// Fails outside a transaction, before a receipt can commit without its action.
async fn probe(port: &mut Port, outside: Fault) -> Result<(), Fault> {
    port.queue_sql(format!("{SAVEPOINT}_probe"));
    port.queue_sql(format!("RELEASE {SAVEPOINT}_probe"));
    port.send().await.map(drop).map_err(|fault| if fault.lacks_savepoint() { outside } else { fault })
}
