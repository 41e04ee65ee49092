//! New events, and the quarantine.

use std::time::Instant;

use super::pool::Pool;
use super::statement::{Statement, column, unreadable, unsigned};
use crate::clock;
use crate::store::{Inserted, NewRow, Result, Room};

pub(super) fn insert(pool: &Pool, rows: &[&NewRow], deadline: Instant) -> Result<Vec<Inserted>> {
    let sql =
        "SELECT * FROM hookonce.accept($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, nullif($11, '{}'), $12)";
    let windowed = if rows.iter().any(|row| row.event.window.is_some()) { rows } else { &[] };
    // Neither name can hold a control character.
    let keys = windowed.iter().map(|NewRow { event, .. }| {
        Some(format!("{}\n{}\n{}", event.source, event.environment, event.window.as_ref()?.key))
    });
    let starts =
        windowed.iter().map(|row| Some(row.received_at - clock::span(row.event.window.as_ref()?.length)));
    let statement = with_rows(sql, rows).with_all(keys).with_all(starts);
    let mut inserted = Vec::from_iter(rows.iter().map(|_| Inserted::New));
    for known in &pool.run(&[statement], deadline)?[0] {
        let place = (unsigned(known, 0)? as usize).wrapping_sub(1);
        *inserted.get_mut(place).ok_or_else(|| unreadable(known, 0))? =
            Inserted::Known { id: column(known, 1)?, digest: column(known, 2)? };
    }
    Ok(inserted)
}

pub(super) fn quarantine(
    pool: &Pool,
    rows: &[(NewRow, &str)],
    room: Room,
    deadline: Instant,
) -> Result<Vec<bool>> {
    let sql = "SELECT * FROM hookonce.quarantine($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)";
    let (rows, reasons): (Vec<_>, Vec<_>) = rows.iter().map(|(row, reason)| (row, *reason)).unzip();
    let statement = with_rows(sql, &rows).with_all(reasons).with(room.rows as i64).with(room.bytes as i64);
    pool.read(statement, deadline, |row| column(row, 0))
}

/// The ten arrays that both functions begin with.
fn with_rows<'a>(sql: &'a str, rows: &[&'a NewRow]) -> Statement<'a> {
    let each = || rows.iter().copied();
    Statement { bytes: each().map(|row| row.event.body.len()).sum(), ..Statement::new(sql) }
        .with_all(each().map(|row| &*row.event.source))
        .with_all(each().map(|row| &*row.event.environment))
        .with_all(each().map(|row| &*row.event.id))
        .with_all(each().map(NewRow::event_type))
        .with_all(each().map(|row| row.received_at))
        .with_all(each().map(|row| &row.digest[..]))
        .with_all(each().map(|row| row.event.sender_attempt.map(i64::from)))
        .with_all(each().map(|row| &*row.headers))
        .with_all(each().map(|row| &*row.context))
        .with_all(each().map(|row| &row.event.body[..]))
}
