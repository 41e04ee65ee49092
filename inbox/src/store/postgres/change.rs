//! The operator's changes to events.

use std::time::Instant;

use super::pool::Pool;
use super::statement::{Statement, column};
use super::{counters, subjects};
use crate::Change;
use crate::clock::Micros;
use crate::store::{BEHIND_ALL, BEHIND_RETRIES, ChangeBatch, Result, Stage, sql};

const STATES: &str = "hookonce.states WHERE seq = ANY ($1)";
const EVENTS: &str = "hookonce.events WHERE seq = ANY";
/// The stages that keep a receipt when they lose their payload.
const FINISHED: &str = sql!(Done ", " Dead ", " Dismissed);
/// Due now, and woken.
const QUEUE: &str = sql!("stage = " Waiting ", due_at = $2, woken_for = $2, awaits = NULL");
const AFRESH: &str = "attempts = 0, lost = 0, deferred_at = NULL, finished_at = NULL, changed_at = $2";
const NO_PAYLOAD: &str = "headers = NULL, context = NULL, sender_attempt = NULL, body = NULL";
const MARK_ERASED: &str = sql!("UPDATE hookonce.states
     SET stage = CASE WHEN stage = " Done " THEN " Erased " ELSE " DismissedErased " END
     WHERE seq = ANY ($1) AND stage + 0 IN (" Done ", " Dismissed ")");

pub(super) fn change(pool: &Pool, batch: &ChangeBatch, deadline: Instant) -> Result<u64> {
    let steps = steps(batch);
    // Locked first and in order, so that two changes neither deadlock nor see each other half done.
    let lock = format!("SELECT count(*) FROM (SELECT FROM {STATES} ORDER BY seq FOR UPDATE) AS locked");
    let statements = [&lock].into_iter().chain(&steps).map(|sql| {
        let ids = batch.new_ids.iter().map(String::as_str);
        Statement::new(sql).with_all(batch.seqs.clone()).with(batch.now).with(batch.began_at).with_all(ids)
    });
    let results = pool.run(
        &Vec::from_iter(statements.chain(subjects::hand_over(&batch.handovers)).chain([counters::fold()])),
        deadline,
    )?;
    Ok(results[1..=steps.len()].iter().map(|rows| rows.len() as u64).sum())
}

pub(super) fn unfinished_replay(pool: &Pool, key: &str, deadline: Instant) -> Result<Option<Micros>> {
    let statement =
        Statement::new("SELECT began_at FROM hookonce.unfinished_replays WHERE key = $1").with(key);
    pool.read(statement, deadline, |row| column(row, 0)).map(|mut times: Vec<_>| times.pop())
}

pub(super) fn set_unfinished_replay(
    pool: &Pool,
    key: &str,
    began_at: Option<Micros>,
    deadline: Instant,
) -> Result<()> {
    let sql = match began_at {
        Some(_) => "INSERT INTO hookonce.unfinished_replays VALUES ($1, $2) ON CONFLICT DO NOTHING",
        None => "DELETE FROM hookonce.unfinished_replays WHERE key = $1",
    };
    pool.run(&[Statement::new(sql).with(key).with(began_at)], deadline).map(drop)
}

/// Each takes the batch's `seqs`, `now`, `began_at` and `new_ids`, and returns the events that count.
fn steps(batch: &ChangeBatch) -> Vec<String> {
    let (change, finished) = (batch.change, format!("stage + 0 IN ({FINISHED})"));
    let allowed = format!("stage + 0 IN ({})", Stage::sql_list(change.stages()));
    let (waiting, quarantined) = (Stage::Waiting as i32, sql!("stage + 0 = " Quarantined));
    let with_body = format!("seq = ANY (ARRAY(SELECT seq FROM {EVENTS} ($1) AND body IS NOT NULL))");
    let retry =
        format!("{QUEUE}, moved_at = CASE WHEN replays > 0 THEN {BEHIND_ALL} ELSE {BEHIND_RETRIES} END");
    let update = |values: &str, condition: &str| {
        format!("UPDATE hookonce.states SET {values} WHERE seq = ANY ($1) AND {condition} RETURNING seq")
    };
    match change {
        Change::Retry => vec![
            update(&retry, &format!("stage + 0 = {waiting} AND (woken_for = due_at) IS NOT TRUE")),
            update(&format!("{retry}, {AFRESH}"), &format!("{allowed} AND stage <> {waiting} AND {with_body}")),
        ],
        Change::Replay => vec![update(
            &format!(
                "{QUEUE}, {AFRESH}, moved_at = {BEHIND_ALL}, replays = coalesce(replays, 0) + 1, superseded_by = NULL,
                 last_error = NULL"
            ),
            &format!("{allowed} AND (changed_at IS NULL OR changed_at NOT BETWEEN $3 AND $2)"),
        )],
        Change::Dismiss => {
            let stages = sql!(" THEN " Dismissed " ELSE " DismissedErased);
            let values = format!(
                "stage = CASE WHEN {with_body}{stages} END, due_at = NULL, woken_for = NULL, awaits = NULL,
                 finished_at = $2, changed_at = $2"
            );
            vec![update(&values, &allowed)]
        }
        Change::Release => vec![
            format!(
                "WITH renamed AS (
                     UPDATE hookonce.events e SET id = $4[array_position($1, seq)], copy = '', fingerprint = NULL
                     WHERE seq = ANY (ARRAY(SELECT seq FROM {STATES} AND {allowed})) AND NOT EXISTS (
                         SELECT FROM hookonce.events WHERE (id, source, environment, copy)
                             = ($4[array_position($1, e.seq)], e.source, e.environment, '') OFFSET 0)
                     RETURNING seq
                 )
                 UPDATE hookonce.states SET {retry}, {AFRESH}, last_error = NULL
                 WHERE seq = ANY (ARRAY(TABLE renamed)) RETURNING seq"
            ),
            remove(quarantined),
        ],
        Change::Erase if batch.is_personal => {
            let ended = format!("stage + 0 IN ({FINISHED}, {})", sql!(Erased ", " DismissedErased));
            let erase = format!(
                "WITH ended AS (UPDATE hookonce.states SET last_error = NULL WHERE seq = ANY ($1) AND {ended} RETURNING seq)
                 UPDATE hookonce.events SET {NO_PAYLOAD}, subject = NULL WHERE seq = ANY (ARRAY(TABLE ended)) RETURNING seq"
            );
            vec![free_shared_parts(&finished), erase, MARK_ERASED.to_owned(), remove(quarantined) + " RETURNING seq"]
        }
        Change::Erase => {
            let erase = format!(
                "UPDATE hookonce.events SET {NO_PAYLOAD}
                 WHERE seq = ANY (ARRAY(SELECT seq FROM {STATES} AND {finished})) AND body IS NOT NULL
                 RETURNING seq"
            );
            vec![free_shared_parts(&finished), erase, MARK_ERASED.to_owned(), remove(quarantined) + " RETURNING seq"]
        }
        Change::Prune => vec![free_shared_parts(&finished), remove(&allowed) + " RETURNING seq"],
    }
}

/// The statements that remove the events `$1`, in whatever stage.
pub(super) fn remove_any() -> [String; 2] {
    [free_shared_parts("true"), remove("true")]
}

fn remove(condition: &str) -> String {
    format!(
        "WITH gone AS (DELETE FROM {STATES} AND {condition} RETURNING seq) DELETE FROM {EVENTS} (ARRAY(TABLE gone))"
    )
}

/// Before the events lose their payloads. Locked in order, as the states are.
fn free_shared_parts(condition: &str) -> String {
    format!(
        "WITH released AS (
             SELECT context, count(*) FROM {EVENTS} (ARRAY(SELECT seq FROM {STATES} AND {condition}))
             AND starts_with(context, 'shared ') GROUP BY context
         ), locked AS (
             SELECT key, count, uses = count AS is_last FROM released JOIN hookonce.shared_parts ON key = released.context
             ORDER BY key FOR UPDATE OF shared_parts
         ), unused AS (DELETE FROM hookonce.shared_parts s USING locked l WHERE s.key = l.key AND is_last)
         UPDATE hookonce.shared_parts s SET uses = uses - count FROM locked l WHERE s.key = l.key AND NOT is_last"
    )
}
