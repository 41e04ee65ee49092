//! A worker's exchange, in one round trip, and the payloads of its events.

use std::collections::HashSet;
use std::time::Instant;

use bytes::Bytes;
use hookonce_core::{Event, Order};
use tokio_postgres::Row;

use super::pool::Pool;
use super::statement::{Statement, column, json, unsigned};
use super::{claim, counters, history, subjects};
use crate::clock::Micros;
use crate::store::{
    BEHIND_ALL, Exchange, ExchangeResult, LEASE_LOST, LOST_OUTCOME, Lease, LongestRun, MOST_ATTEMPTS_KEPT,
    Payload, Result, Stage, WAKE_LIMIT, is_added, sql, stored_turn,
};

const FINISHED_AT: &str =
    "SELECT coalesce(finished_at, hookonce.clock()) FROM hookonce.states WHERE seq = $1";
const HAND_BACK: &str = sql!("UPDATE hookonce.states SET stage = " Ready ", token = NULL, leased_until = NULL, attempts = attempts - 1
     WHERE stage = " Running " AND token = ANY ($1)");
const MARK_STARTED: &str =
    "UPDATE hookonce.states SET unstarted = false WHERE seq = ANY ($1) AND token = ANY ($2)";
const RENEW: &str = "UPDATE hookonce.states SET leased_until = hookonce.clock() + $3, moved_at = least(moved_at, hookonce.clock())
     WHERE seq = ANY ($1) AND token = ANY ($2) RETURNING seq, token";
const REWIND: &str = "
    WITH rates AS (UPDATE hookonce.gates SET opens_at = hookonce.clock() WHERE gate = ANY (ARRAY(
        SELECT gate FROM hookonce.gates WHERE opens_at > hookonce.clock() ORDER BY gate FOR UPDATE)))
    UPDATE hookonce.states SET due_at = due_at - (moved_at - hookonce.clock()), moved_at = hookonce.clock()
    WHERE seq = ANY (ARRAY(
        SELECT seq FROM hookonce.states
        WHERE nullif(due_at, woken_for) > hookonce.clock()
          AND moved_at BETWEEN hookonce.clock() + 1 AND nullif(due_at, woken_for)
        LIMIT $1 FOR UPDATE SKIP LOCKED))
    RETURNING seq";
const WAKE_DUE: &str = "SELECT hookonce.wake_due($1, $2, $3, $4, $5, $6, $7), hookonce.clock()";

pub(super) fn exchange(pool: &Pool, exchange: &Exchange, deadline: Instant) -> Result<ExchangeResult> {
    let (mut unconfirmed, mut tries) = (exchange.unconfirmed.to_vec(), 0);
    let [
        _,
        _,
        written,
        written_before,
        written_at,
        _,
        _,
        _,
        renewed,
        unblocked,
        awoken,
        rewound,
        woken,
        taken,
        throttled,
        scanned,
        _,
    ] = pool.with(deadline, |connection| {
        // The pool tries again on a connection that seemed dead, which may have lost only the reply.
        tries += 1;
        unconfirmed.extend(exchange.claim.filter(|_| tries > 1).map(|claim| claim.token));
        let steps = steps(exchange, exchange.is_repeat || tries > 1, &unconfirmed);
        let is_taken = steps.each_ref().map(Option::is_some);
        let mut results = connection.run(&Vec::from_iter(steps.into_iter().flatten()), deadline)?.into_iter();
        Ok(is_taken.map(|is_taken| if is_taken { results.next().unwrap_or_default() } else { Vec::new() }))
    })?;
    let count = |rows: &[Row]| rows.first().map_or(Ok(0), |row| unsigned(row, 0)).map(|count| count as usize);
    Ok(ExchangeResult {
        written: among(
            exchange.transitions.iter().map(|transition| &transition.lease),
            written.iter().chain(&written_before),
        )?,
        written_at: written_at.first().map_or(Ok(0), |row| column(row, 0))?,
        renewed: among(exchange.renew.iter(), renewed.iter())?,
        unblocked: count(&unblocked)?,
        awoken: count(&awoken)?,
        next_due: woken.first().map_or(Ok(None), |row| column(row, 0))?,
        clock: woken.first().map(|row| column(row, 1)).transpose()?,
        rewound: rewound.len(),
        claimed: taken.iter().map(claim::claimed).collect::<Result<_>>()?,
        throttled: throttled
            .iter()
            .map(|row| Ok((column(row, 0)?, column(row, 1)?)))
            .collect::<Result<_>>()?,
        scanned: scanned.iter().map(claim::scanned).collect::<Result<_>>()?,
    })
}

pub(super) fn clock(pool: &Pool, deadline: Instant) -> Result<Micros> {
    column(&pool.run(&[Statement::new("SELECT hookonce.clock()")], deadline)?[0][0], 0)
}

pub(super) fn payloads(pool: &Pool, seqs: &[i64], whole: bool, deadline: Instant) -> Result<Vec<Payload>> {
    let sql = if whole {
        "SELECT source, environment, id, type, headers, sender_attempt, body, subject, version, ''::bytea,
                context, digest, seq, fingerprint
         FROM hookonce.whole_events WHERE seq = ANY ($1) AND body IS NOT NULL"
    } else {
        "SELECT source, environment, id, type, NULL::text, NULL::bigint, ''::bytea, subject, version, ''::bytea,
                NULL::text, digest, seq, fingerprint
         FROM hookonce.events WHERE seq = ANY ($1)"
    };
    pool.read(Statement::new(sql).with_all(seqs.iter().copied()), deadline, |row| {
        Ok(Payload {
            event: event(row)?,
            context: json(row, 10)?.unwrap_or_default(),
            digest: column(row, 11)?,
            seq: column(row, 12)?,
            added: is_added(column(row, 13)?),
        })
    })
}

pub(super) fn longest_runs(pool: &Pool, deadline: Instant) -> Result<Vec<LongestRun>> {
    let sql = sql!("SELECT source, environment, hookonce.clock() - min(moved_at) FROM hookonce.states
               WHERE stage = " Running " AND claimed_by = token GROUP BY source, environment");
    pool.read(Statement::new(sql), deadline, |row| {
        Ok(LongestRun { source: column(row, 0)?, environment: column(row, 1)?, age: column(row, 2)? })
    })
}

pub(super) fn set_type_parts(pool: &Pool, sources: &[(&str, bool)], deadline: Instant) -> Result<()> {
    let set = Statement::new(
        "INSERT INTO hookonce.type_parts (source, has_parts) SELECT * FROM unnest($1, $2)
         ON CONFLICT (source) DO UPDATE SET has_parts = excluded.has_parts",
    );
    let set =
        set.with_all(sources.iter().map(|source| source.0)).with_all(sources.iter().map(|source| source.1));
    pool.run(&[set], deadline).map(drop)
}

/// From a row that begins with source, environment, id, type, headers, sender_attempt, body, subject, version and position.
pub(super) fn event(row: &Row) -> Result<Event> {
    let (version, position) = (column(row, 8)?, column::<Option<_>>(row, 9)?.unwrap_or_default());
    Ok(Event {
        source: column::<&str>(row, 0)?.into(),
        environment: column::<&str>(row, 1)?.into(),
        id: column(row, 2)?,
        event_type: Some(column::<String>(row, 3)?).filter(|event_type| !event_type.is_empty()),
        headers: json::<Vec<_>>(row, 4)?.unwrap_or_default().into(),
        sender_attempt: column::<Option<i64>>(row, 5)?.map(|attempt| attempt as u32),
        body: Bytes::copy_from_slice(column(row, 6)?),
        window: None,
        body_may_change: false,
        judged_by: None,
        turn: column::<Option<_>>(row, 7)?.map(|subject| stored_turn(Order { subject, version, position })),
    })
}

fn steps<'a>(exchange: &'a Exchange, is_repeat: bool, unconfirmed: &[i64]) -> [Option<Statement<'a>>; 17] {
    let dead = exchange.transitions.iter().rfind(|transition| transition.stage == Stage::Dead);
    [
        subjects::lock_awaiting(exchange),
        history::add(exchange),
        (!exchange.transitions.is_empty()).then(|| finish(exchange)),
        (!exchange.transitions.is_empty() && is_repeat).then(|| written_before(exchange)),
        dead.map(|transition| Statement::new(FINISHED_AT).with(transition.lease.seq)),
        subjects::supersede(exchange),
        (!unconfirmed.is_empty()).then(|| Statement::new(HAND_BACK).with_all(unconfirmed.iter().copied())),
        (!exchange.started.is_empty()).then(|| on_leases(MARK_STARTED, exchange.started)),
        (!exchange.renew.is_empty()).then(|| on_leases(RENEW, exchange.renew).with(exchange.lease)),
        subjects::hand_over(exchange.handovers),
        subjects::wake_awaiting(exchange),
        exchange.rewind.then(|| Statement::new(REWIND).with(WAKE_LIMIT)),
        exchange.wake.then(|| {
            Statement::new(WAKE_DUE)
                .with(exchange.now)
                .with(WAKE_LIMIT)
                .with(LEASE_LOST)
                .with(BEHIND_ALL)
                .with(LOST_OUTCOME)
                .with(MOST_ATTEMPTS_KEPT)
                .with(exchange.lapsed_by)
        }),
        exchange.claim.map(|wanted| claim::take(exchange, wanted)),
        exchange.claim.and_then(claim::throttled),
        exchange.scan.map(claim::scan),
        exchange.settle_counts.then(counters::fold),
    ]
}

fn finish<'a>(exchange: &'a Exchange) -> Statement<'a> {
    let each = || exchange.transitions.iter();
    Statement::new("SELECT * FROM hookonce.end_claims($1, $2, $3, $4, $5, $6, $7, $8, $9)")
        .with(exchange.now)
        .with_all(each().map(|transition| transition.lease.seq))
        .with_all(each().map(|transition| transition.lease.token))
        .with_all(each().map(|transition| transition.stage as i32))
        .with_all(each().map(|transition| transition.delay))
        .with_all(each().map(|transition| transition.refund))
        .with_all(each().map(|transition| transition.deferred))
        .with_all(each().map(|transition| transition.error.as_deref()))
        .with_all(each().map(|transition| transition.awaits.as_ref().map(|key| &key[..])))
}

fn written_before<'a>(exchange: &Exchange) -> Statement<'a> {
    Statement::new(
        "SELECT e.seq, e.token FROM unnest($1, $2, $3) AS e (seq, token, stage), LATERAL (
             SELECT FROM hookonce.states WHERE seq = e.seq AND claimed_by = e.token AND stage + 0 = e.stage OFFSET 0
         ) AS written",
    )
    .with_all(exchange.transitions.iter().map(|transition| transition.lease.seq))
    .with_all(exchange.transitions.iter().map(|transition| transition.lease.token))
    .with_all(exchange.transitions.iter().map(|transition| transition.stage as i32))
}

/// The pairs need no matching up: an event with any of this worker's tokens is this worker's.
fn on_leases<'a>(sql: &'a str, leases: &[Lease]) -> Statement<'a> {
    Statement::new(sql)
        .with_all(leases.iter().map(|lease| lease.seq))
        .with_all(leases.iter().map(|lease| lease.token))
}

fn among<'a>(
    leases: impl Iterator<Item = &'a Lease>,
    rows: impl Iterator<Item = &'a Row>,
) -> Result<Vec<bool>> {
    let found = rows.map(|row| Ok(Lease { seq: column(row, 0)?, token: column(row, 1)? }));
    let found: HashSet<_> = found.collect::<Result<_>>()?;
    Ok(leases.map(|lease| found.contains(lease)).collect())
}
