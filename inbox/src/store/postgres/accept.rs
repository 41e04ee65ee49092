//! New events, their signatures, and the quarantine.

use std::time::Instant;

use hookonce_core::{Fingerprint, FirstUse};

use super::pieces::{LargeBody, is_large};
use super::pool::Pool;
use super::statement::{Statement, column, unreadable, unsigned};
use crate::clock;
use crate::store::{
    CROWD, EARLY, EXPIRED_AT_ONCE, Inserted, Known, NewRow, QuarantineLimit, QuarantineRow, Result,
    SignatureRow,
};

const INSERT: &str = "SELECT * FROM hookonce.insert_events(
    $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, nullif($16, '{}'), $17, nullif($18, '{}'), $19, $20)";
/// Counts the rows that are not `known`.
const SHARE: &str = "
    INSERT INTO hookonce.shared_parts AS s (uses, key, headers, context)
    SELECT cardinality($1) - count(*), $21, $22, $23 FROM known HAVING count(*) < cardinality($1)
    ON CONFLICT (key) DO UPDATE SET uses = s.uses + excluded.uses";

pub(super) fn insert(pool: &Pool, rows: &[&NewRow], deadline: Instant) -> Result<Vec<Inserted>> {
    let sharing = rows.first().filter(|row| row.shared_as.is_some());
    let sql = sharing.map(|_| format!("WITH known AS ({INSERT}), shared AS ({SHARE}) TABLE known"));
    let parts =
        rows.iter().map(|row| row.own_parts()).map(|(headers, context)| (Some(headers), Some(context)));
    let windowed = if rows.iter().any(|row| row.event.window.is_some()) { rows } else { &[] };
    // Neither name can hold a control character.
    let scoped =
        |NewRow { event, .. }: &NewRow, key: &str| format!("{}\n{}\n{key}", event.source, event.environment);
    let mut statement = with_rows(sql.as_deref().unwrap_or(INSERT), rows, parts)
        .with_all(rows.iter().map(|row| row.fingerprint.as_ref().map(|fingerprint| &fingerprint.0[..])))
        .with_all(windowed.iter().map(|row| Some(scoped(row, &row.event.window.as_ref()?.key))))
        .with_all(
            windowed.iter().map(|row| Some(row.received_at - clock::span(row.event.window.as_ref()?.length))),
        )
        .with_all(windowed.iter().map(|row| Some(scoped(row, &row.event.former_key(&row.digest)?))))
        .with(CROWD)
        .with(EARLY);
    if let Some(row) = sharing {
        statement = statement.with(row.shared_as.as_deref()).with(&*row.headers).with(&*row.context);
    }
    let mut inserted = Vec::from_iter(rows.iter().map(|_| Inserted::New));
    for known in &pool.run(&[statement], deadline)?[0] {
        let place = (unsigned(known, 0)? as usize).wrapping_sub(1);
        let fingerprint = column::<Option<&[u8]>>(known, 5)?.and_then(|bytes| bytes.try_into().ok());
        *inserted.get_mut(place).ok_or_else(|| unreadable(known, 0))? = Inserted::Known(Known {
            seq: column(known, 1)?,
            id: column(known, 2)?,
            event_type: column(known, 3)?,
            digest: column(known, 4)?,
            fingerprint: fingerprint.map(Fingerprint),
        });
    }
    Ok(inserted)
}

pub(super) fn begin_batch(pool: &Pool, key: &str, seed: &str, deadline: Instant) -> Result<String> {
    let sql = "INSERT INTO hookonce.unfinished_batches AS b (key, seed) VALUES ($1, $2)
               ON CONFLICT (key) DO UPDATE SET seed = b.seed RETURNING seed";
    pool.read(Statement::new(sql).with(key).with(seed), deadline, |row| column::<String>(row, 0))
}

pub(super) fn end_batch(pool: &Pool, key: &str, deadline: Instant) -> Result<()> {
    pool.run(&[Statement::new("DELETE FROM hookonce.unfinished_batches WHERE key = $1").with(key)], deadline)
        .map(drop)
}

pub(super) fn use_signatures(pool: &Pool, rows: &[SignatureRow], deadline: Instant) -> Result<Vec<FirstUse>> {
    const FORGET: &str = "
        DELETE FROM hookonce.signatures WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM hookonce.signatures WHERE expires_at < $1 LIMIT $2 FOR UPDATE SKIP LOCKED))";
    // In one order everywhere, or two batches could each wait for a row of the other's.
    const ADD: &str = "
        INSERT INTO hookonce.signatures (signed, source, environment, content, event_key, used_at, expires_at)
        SELECT signed, source, environment, content, event_key, used_at, expires_at
        FROM unnest($1, $2, $3, $4, $5, $6, $7) WITH ORDINALITY
            AS n (signed, source, environment, content, event_key, used_at, expires_at, place)
        ORDER BY 1, 2, 3, place ON CONFLICT DO NOTHING";
    // A statement of its own, as only a new one sees the row that won a race.
    const FIRST: &str = "
        SELECT coalesce(first.content, n.content), coalesce(first.event_key, n.event_key),
               n.used_at - coalesce(first.used_at, n.used_at)
        FROM unnest($1, $2, $3, $4, $5, $6) WITH ORDINALITY
            AS n (signed, source, environment, content, event_key, used_at, place)
        LEFT JOIN LATERAL (
            SELECT * FROM hookonce.signatures s
            WHERE (s.signed, s.source, s.environment) = (n.signed, n.source, n.environment) LIMIT 1
        ) AS first ON true ORDER BY place";
    let with_uses = |sql| {
        Statement::new(sql)
            .with_all(rows.iter().map(|row| &*row.signature.signed))
            .with_all(rows.iter().map(|row| row.source.name()))
            .with_all(rows.iter().map(|row| row.source.environment()))
            .with_all(rows.iter().map(|row| &*row.signature.content))
            .with_all(rows.iter().map(|row| &*row.signature.event_key))
            .with_all(rows.iter().map(|row| row.used_at))
    };
    let statements = [
        with_uses(ADD).with_all(rows.iter().map(|row| row.expires_at)),
        with_uses(FIRST),
        Statement::new(FORGET).with(rows.iter().map(|row| row.used_at).min()).with(EXPIRED_AT_ONCE),
    ];
    let first_use = |row| {
        Ok(FirstUse {
            content: column(row, 0)?,
            event_key: column(row, 1)?,
            age: clock::to_duration(column(row, 2)?),
        })
    };
    let results = pool.run(&statements, deadline)?;
    results[1].iter().map(first_use).collect()
}

pub(super) fn quarantine(
    pool: &Pool,
    entries: &[QuarantineRow],
    limit: QuarantineLimit,
    deadline: Instant,
) -> Result<Vec<bool>> {
    let sql = "SELECT * FROM hookonce.quarantine_events(
                   $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)";
    let rows = Vec::from_iter(entries.iter().map(|entry| &entry.row));
    // The items of a batch have the same, so each goes only where it changes.
    let parts = rows.iter().enumerate().map(|(place, row)| {
        let before = rows.get(place.wrapping_sub(1));
        (
            before.is_none_or(|before| before.headers != row.headers).then_some(&*row.headers),
            before.is_none_or(|before| before.context != row.context).then_some(&*row.context),
        )
    });
    let statement = with_rows(sql, &rows, parts)
        .with_all(entries.iter().map(|entry| entry.reason))
        .with_all(entries.iter().map(QuarantineRow::copy))
        .with(limit.name)
        .with_all(limit.apart.iter().copied())
        .with(limit.rows as i64)
        .with(limit.bytes as i64);
    pool.read(statement, deadline, |row| column(row, 0))
}

/// The fourteen arrays that both functions begin with. `parts` has each row's headers and context.
fn with_rows<'a>(
    sql: &'a str,
    rows: &[&'a NewRow],
    parts: impl Iterator<Item = (Option<&'a str>, Option<&'a str>)> + Clone,
) -> Statement<'a> {
    let each = || rows.iter().copied();
    let bodies = || each().map(|row| &row.event.body[..]);
    let large = (1..).zip(bodies()).filter(|(_, body)| is_large(body));
    let large_bodies = large.map(|(place, bytes)| LargeBody { place, bytes }).collect();
    let bytes = bodies().filter(|body| !is_large(body)).map(<[u8]>::len).sum();
    Statement { bytes, large_bodies, ..Statement::new(sql) }
        .with_all(each().map(|row| &*row.event.source))
        .with_all(each().map(|row| &*row.event.environment))
        .with_all(each().map(|row| &*row.event.id))
        .with_all(each().map(NewRow::event_type))
        .with_all(each().map(|row| row.received_at))
        .with_all(each().map(|row| &row.digest[..]))
        .with_all(each().map(|row| row.event.sender_attempt.map(i64::from)))
        .with_all(parts.clone().map(|(headers, _)| headers))
        .with_all(parts.map(|(_, context)| context))
        .with_all(bodies().map(|body| (!is_large(body)).then_some(body)))
        .with_all(each().map(|row| Some(&*row.order.as_ref()?.subject)))
        .with_all(each().map(|row| row.order.as_ref()?.version))
        .with_all(each().map(|row| row.subject_key().map(Vec::from)))
        .with_all(each().map(|row| Some(&row.order.as_ref()?.position[..])))
}
