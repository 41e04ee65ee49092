//! New events, and the quarantine.

use rusqlite::blob::ZeroBlob;
use rusqlite::{Connection, Result, ToSql, params};

use super::unsigned;
use crate::clock;
use crate::store::{Inserted, NewRow, Room, Stage};

/// A body past this is written straight into its pages. Binding it would copy it twice.
const LARGE_BODY: usize = 256 * 1024;

pub(super) fn insert(db: &Connection, rows: &[&NewRow]) -> Result<Vec<Inserted>> {
    rows.iter().map(|row| insert_one(db, row)).collect()
}

pub(super) fn quarantine(db: &Connection, rows: &[(NewRow, &str)], room: Room) -> Result<Vec<bool>> {
    let (mut count, mut bytes) = db
        .prepare_cached("SELECT count(*), coalesce(sum(size), 0) FROM events WHERE stage = 6")?
        .query_one([], |row| Ok((unsigned(row, 0)?, unsigned(row, 1)?)))?;
    let mut present =
        db.prepare_cached("SELECT 1 FROM events WHERE (id, source, environment, copy) = (?1, ?2, ?3, ?4)")?;
    let mut kept = Vec::with_capacity(rows.len());
    for (row, reason) in rows {
        let (event, size) = (&row.event, row.event.body.len() as u64);
        if count < room.rows && bytes + size <= room.bytes && add(db, row, Some(reason))? {
            count += 1;
            bytes += size;
        }
        kept.push(present.exists(params![event.id, &*event.source, &*event.environment, row.digest])?);
    }
    Ok(kept)
}

fn insert_one(db: &Connection, row: &NewRow) -> Result<Inserted> {
    let event = &row.event;
    if let Some(window) = &event.window {
        let start = row.received_at - clock::span(window.length);
        db.prepare_cached(
            "UPDATE events SET window_key = NULL
             WHERE window_key = ?1 AND source = ?2 AND environment = ?3 AND received_at <= ?4",
        )?
        .execute(params![window.key, &*event.source, &*event.environment, start])?;
    }
    if add(db, row, None)? {
        return Ok(Inserted::New);
    }
    let (sql, key) = match &event.window {
        Some(window) => (
            "SELECT id, digest FROM events WHERE window_key = ?1 AND source = ?2 AND environment = ?3",
            &window.key,
        ),
        None => (
            "SELECT id, digest FROM events WHERE (id, source, environment, copy) = (?1, ?2, ?3, x'')",
            &event.id,
        ),
    };
    db.prepare_cached(sql)?.query_one(params![key, &*event.source, &*event.environment], |known| {
        Ok(Inserted::Known { id: known.get(0)?, digest: known.get(1)? })
    })
}

/// False if its identity is taken.
fn add(db: &Connection, row: &NewRow, quarantined_for: Option<&str>) -> Result<bool> {
    let event = &row.event;
    let (stage, copy, window_key) = match quarantined_for {
        Some(_) => (Stage::Quarantined, &row.digest[..], None),
        None => (Stage::Ready, &[][..], event.window.as_ref().map(|window| &window.key)),
    };
    let added = db
        .prepare_cached(
            "INSERT OR ROLLBACK INTO events
                 (source, environment, id, copy, type, stage, received_at, digest, size, window_key, last_error)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        )?
        .execute(params![
            &*event.source,
            &*event.environment,
            event.id,
            copy,
            row.event_type(),
            stage as i64,
            row.received_at,
            row.digest,
            event.body.len() as i64,
            window_key,
            quarantined_for,
        ])?;
    if added == 1 {
        add_payload(db, db.last_insert_rowid(), row)?;
    }
    Ok(added == 1)
}

fn add_payload(db: &Connection, seq: i64, row: &NewRow) -> Result<()> {
    let body = &row.event.body[..];
    let space = ZeroBlob(body.len() as u64);
    let value: &dyn ToSql = if body.len() > LARGE_BODY { &space } else { &body };
    db.prepare_cached(
        "INSERT INTO payloads (seq, headers, context, sender_attempt, body) VALUES (?, ?, ?, ?, ?)",
    )?
    .execute(params![seq, row.headers, &*row.context, row.event.sender_attempt, value])?;
    if body.len() > LARGE_BODY {
        let mut blob = db.blob_open("main", "payloads", "body", seq, false)?;
        blob.write_at(body, 0)?;
        blob.close()?;
    }
    Ok(())
}
