//! The list of events, and the one that is open.

use hookonce_inbox::{Counts, Error, Filter, Inbox, Record, Scope, State};
use serde_json::json;

use super::query::Query;

const PAGE: usize = 15;
/// More than the quarantine holds, so a search or a look-up misses none.
const MOST_WITH_ONE_ID: f64 = 10_000.0;

pub(super) struct Events {
    /// `None` is every state but the quarantine.
    pub state: Option<State>,
    pub records: Vec<Record>,
    /// The cursor for the next page.
    pub older: Option<String>,
}

impl Events {
    /// With no state chosen it shows the dead, if there are any.
    pub fn load(inbox: &Inbox, query: &Query, scope: &Filter, counts: &Counts) -> Result<Self, Error> {
        let id = query.get("id").map(str::to_owned);
        let state = match query.get("state") {
            _ if id.is_some() => None,
            None => (counts.dead > 0).then_some(State::Dead),
            Some("all") => None,
            Some(name) => Some(name.parse()?),
        };
        let event_type = query.get("type").map(str::to_owned);
        let filter = Filter { id, state, event_type, ..scope.clone() };
        let mut records = find(inbox, filter, PAGE as f64 + 1.0, query.get("after"))?;
        // A pasted id often brings a space along.
        if let Some(id) =
            query.get("id").filter(|id| records.is_empty() && id.trim() != *id && !id.trim().is_empty())
        {
            return Self::load(inbox, &query.with("id", id.trim()), scope, counts);
        }
        let older = (records.len() > PAGE).then(|| records[PAGE - 1].cursor.clone());
        records.truncate(PAGE);
        Ok(Self { state, records, older })
    }
}

/// The value of `open` that names this record. The cursor tells apart the quarantine's copies of one id.
pub(super) fn key(record: &Record) -> String {
    json!([record.source, record.environment, record.id, record.cursor]).to_string()
}

pub(super) fn opened(inbox: &Inbox, query: &Query) -> Result<Option<Record>, Error> {
    let Ok([source, environment, id, cursor]) =
        serde_json::from_str::<[String; 4]>(query.get("open").unwrap_or(""))
    else {
        return Ok(None);
    };
    let records = find(inbox, identity(source, environment, id), MOST_WITH_ONE_ID, None)?;
    Ok(records.into_iter().find(|record| record.cursor == cursor))
}

pub(super) fn identity(source: String, environment: String, id: String) -> Filter {
    Filter {
        source: Some(Scope::Name(source)),
        environment: Some(environment),
        id: Some(id),
        ..Filter::default()
    }
}

/// Newest first. An id is looked for in the quarantine too.
fn find(inbox: &Inbox, filter: Filter, limit: f64, after: Option<&str>) -> Result<Vec<Record>, Error> {
    let mut records = inbox.list(&filter, Some(limit), after)?;
    if filter.id.is_some() {
        records.extend(inbox.list(
            &Filter { state: Some(State::Quarantined), ..filter },
            Some(limit),
            after,
        )?);
        records.sort_by(|one, other| other.received_at.total_cmp(&one.received_at));
    }
    Ok(records)
}
