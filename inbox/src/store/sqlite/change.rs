//! The operator's changes to events.

use rusqlite::{Connection, OptionalExtension, Result, ToSql, params};

use super::subjects;
use crate::Change;
use crate::clock::Micros;
use crate::store::{BEHIND_ALL, BEHIND_RETRIES, ChangeBatch, Stage, sql};

const HAS_BODY: &str = "EXISTS (SELECT 1 FROM payloads WHERE seq = :seq)";
/// Due now, and woken.
const QUEUE: &str = sql!("stage = " Waiting ", due_at = :now, woken_for = :now, awaits = NULL");
const AFRESH: &str = "attempts = 0, lost = 0, deferred_at = NULL, finished_at = NULL, changed_at = :now";
const MARK_ERASED: &str = sql!("UPDATE events SET stage = iif(stage = " Done ", " Erased ", " DismissedErased ")
     WHERE seq = :seq AND stage IN (" Done ", " Dismissed ")");
const FORGET_PERSON: &str = sql!("UPDATE events SET subject = NULL, last_error = NULL WHERE seq = :seq
     AND stage IN (" Done ", " Erased ", " Dead ", " Dismissed ", " DismissedErased ", " Quarantined ")");
const REMOVE_PAYLOAD: &str = sql!("DELETE FROM payloads WHERE seq = (
     SELECT seq FROM events WHERE seq = :seq AND stage IN (" Done ", " Dead ", " Dismissed ", " Quarantined "))");
const REMOVE_QUARANTINED: &str = sql!("DELETE FROM events WHERE seq = :seq AND stage = " Quarantined);

pub(super) fn change(db: &Connection, batch: &ChangeBatch) -> Result<u64> {
    let (counted, others) = statements(batch);
    let mut changed = 0;
    for sql in &counted {
        changed += run(db, sql, batch)?;
    }
    others.iter().try_for_each(|sql| run(db, sql, batch).map(drop))?;
    subjects::hand_over(db, &batch.handovers, batch.now)?;
    Ok(changed)
}

pub(super) fn unfinished_replay(db: &Connection, key: &str) -> Result<Option<Micros>> {
    db.query_one("SELECT began_at FROM unfinished_replays WHERE key = ?", [key], |row| row.get(0)).optional()
}

pub(super) fn set_unfinished_replay(db: &Connection, key: &str, began_at: Option<Micros>) -> Result<()> {
    match began_at {
        Some(at) => db.execute("INSERT OR IGNORE INTO unfinished_replays VALUES (?, ?)", params![key, at]),
        None => db.execute("DELETE FROM unfinished_replays WHERE key = ?", [key]),
    }
    .map(drop)
}

/// Those whose rows count, and those that follow.
fn statements(batch: &ChangeBatch) -> (Vec<String>, &'static [&'static str]) {
    let change = batch.change;
    let allowed = format!("seq = :seq AND stage IN ({})", Stage::sql_list(change.stages()));
    let waiting = Stage::Waiting as i64;
    let retry = format!("{QUEUE}, moved_at = iif(replays, {BEHIND_ALL}, {BEHIND_RETRIES})");
    match change {
        Change::Retry => {
            let due = format!(
                "UPDATE events SET {retry} WHERE seq = :seq AND stage = {waiting} AND woken_for IS NOT due_at"
            );
            let again = format!(
                "UPDATE events SET {retry}, {AFRESH} WHERE {allowed} AND stage <> {waiting} AND {HAS_BODY}"
            );
            (vec![due, again], &[])
        }
        Change::Replay => {
            let replay = format!(
                "UPDATE OR ROLLBACK events SET {QUEUE}, {AFRESH}, moved_at = {BEHIND_ALL},
                     replays = coalesce(replays, 0) + 1, superseded_by = NULL, last_error = NULL
                 WHERE {allowed} AND (changed_at IS NULL OR changed_at NOT BETWEEN :began_at AND :now)"
            );
            (vec![replay], &[])
        }
        Change::Dismiss => {
            let stages = sql!(Dismissed ", " DismissedErased);
            let dismiss = format!(
                "UPDATE events SET stage = iif({HAS_BODY}, {stages}), due_at = NULL, woken_for = NULL, awaits = NULL,
                     finished_at = :now, changed_at = :now
                 WHERE {allowed}"
            );
            (vec![dismiss], &[])
        }
        Change::Release => {
            let release = format!(
                "UPDATE events SET {retry}, {AFRESH}, id = :id, copy = x'', fingerprint = NULL, last_error = NULL
                 WHERE {allowed} AND NOT EXISTS (
                     SELECT 1 FROM events e
                     WHERE (e.id, e.source, e.environment, e.copy) = (:id, events.source, events.environment, x''))"
            );
            (vec![release], &[REMOVE_QUARANTINED])
        }
        Change::Erase if batch.is_personal => {
            (vec![FORGET_PERSON.to_owned()], &[REMOVE_PAYLOAD, MARK_ERASED, REMOVE_QUARANTINED])
        }
        Change::Erase => (vec![REMOVE_PAYLOAD.to_owned()], &[MARK_ERASED, REMOVE_QUARANTINED]),
        Change::Prune => (vec![format!("DELETE FROM events WHERE {allowed}")], &[]),
    }
}

/// For each event, with those of the batch's values that the statement names.
fn run(db: &Connection, sql: &str, batch: &ChangeBatch) -> Result<u64> {
    let mut statement = db.prepare_cached(sql)?;
    let mut changed = 0;
    for (place, seq) in batch.seqs.iter().enumerate() {
        let id = batch.new_ids.get(place);
        let values: [(&str, &dyn ToSql); 4] =
            [(":seq", seq), (":id", &id), (":now", &batch.now), (":began_at", &batch.began_at)];
        for (name, value) in values {
            if let Some(index) = statement.parameter_index(name)? {
                statement.raw_bind_parameter(index, value)?;
            }
        }
        changed += statement.raw_execute()? as u64;
    }
    Ok(changed)
}
