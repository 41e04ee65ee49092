//! Each database's SQL, in the form that a driver takes.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use hookonce_core::ConfigError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
}

/// How a driver takes parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Question,
    Dollar,
    Percent,
    Colon,
    /// PostgreSQL's simple protocol, where several statements share a round trip. There are no parameters: a
    /// value that is not plainly harmless is written in hex. The last script holds the `COMMIT`.
    Script,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub sql: String,
    pub params: Vec<String>,
}

/// What a `:name` in the SQL stands for.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// Any text, such as an id from a request.
    Name(&'a str),
    Digest(&'a str),
    Number(i64),
    /// Written into the SQL, because `SET` takes no parameters.
    Setting(i64),
}

type Statements = HashMap<&'static str, String>;

impl FromStr for Dialect {
    type Err = ConfigError;

    fn from_str(name: &str) -> Result<Self, ConfigError> {
        match name {
            "postgresql" => Ok(Self::Postgres),
            "mysql" => Ok(Self::Mysql),
            "sqlite" => Ok(Self::Sqlite),
            _ => Err(ConfigError::new(
                "a ledger's dialect is \"postgresql\", \"sqlite\" or \"mysql\" (for MariaDB too)",
            )),
        }
    }
}

impl Dialect {
    /// The statement that makes the table of receipts, or the further table that `latest` needs.
    pub fn schema(self, latest: bool) -> String {
        format!("{};\n", self.statements()[if latest { "versions_schema" } else { "schema" }])
    }

    /// The style of a driver with this `placeholder`, or of the database's own if it names none.
    pub fn style(self, placeholder: Option<&str>) -> Result<Style, ConfigError> {
        match (placeholder, self) {
            (Some("$1"), _) | (None, Self::Postgres) => Ok(Style::Dollar),
            (Some("?") | None, _) => Ok(Style::Question),
            (Some("%s"), _) => Ok(Style::Percent),
            (Some(":p1"), _) => Ok(Style::Colon),
            (Some("script"), Self::Postgres) => Ok(Style::Script),
            _ => Err(ConfigError::new("a driver's placeholder is \"?\", \"$1\", \"%s\" or \":p1\"")),
        }
    }

    /// The named statement, unless this dialect needs none.
    pub(super) fn statement(self, style: Style, name: &str, values: &[(&str, Value)]) -> Option<Statement> {
        let mut pieces = self.statements().get(name)?.split(':');
        let mut statement = Statement::bare(pieces.next()?);
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(piece.len());
            let (_, value) =
                values.iter().find(|(name, _)| *name == &piece[..end]).expect("each parameter has a value");
            match value {
                Value::Setting(_) => statement.sql.push_str(&self.encode(*value)),
                // Parameters go as text, and some drivers refuse text where the server expects a number.
                Value::Number(_) if self == Self::Postgres && style != Style::Script => {
                    statement.sql.push_str("CAST(CAST(");
                    statement.bind(style, self.encode(*value));
                    statement.sql.push_str(" AS text) AS bigint)");
                }
                _ => statement.bind(style, self.encode(*value)),
            }
            statement.sql.push_str(&piece[end..]);
        }
        Some(statement)
    }

    /// A name as a statement gave it back.
    pub(super) fn decode(self, name: &str) -> Option<String> {
        match self {
            Self::Mysql => String::from_utf8(HEXLOWER_PERMISSIVE.decode(name.as_bytes()).ok()?).ok(),
            _ => Some(name.to_owned()),
        }
    }

    fn encode(self, value: Value) -> String {
        match value {
            Value::Name(name) if self == Self::Mysql => HEXLOWER.encode(name.as_bytes()),
            Value::Name(text) | Value::Digest(text) => text.to_owned(),
            Value::Number(number) | Value::Setting(number) => number.to_string(),
        }
    }

    fn statements(self) -> &'static Statements {
        static POSTGRES: LazyLock<Statements> = LazyLock::new(|| parse(include_str!("sql/postgresql.sql")));
        static MYSQL: LazyLock<Statements> = LazyLock::new(|| parse(include_str!("sql/mysql.sql")));
        static SQLITE: LazyLock<Statements> = LazyLock::new(|| parse(include_str!("sql/sqlite.sql")));
        match self {
            Self::Postgres => &POSTGRES,
            Self::Mysql => &MYSQL,
            Self::Sqlite => &SQLITE,
        }
    }
}

impl Statement {
    pub(super) fn bare(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), params: Vec::new() }
    }

    fn bind(&mut self, style: Style, value: String) {
        let number = self.params.len() + 1;
        match style {
            Style::Question => self.sql.push('?'),
            Style::Dollar => self.sql.push_str(&format!("${number}")),
            Style::Percent => self.sql.push_str("%s"),
            Style::Colon => self.sql.push_str(&format!(":p{number}")),
            Style::Script => return self.sql.push_str(&literal(&value)),
        }
        self.params.push(value);
    }
}

/// What a SQLite driver reads before it begins, in this order. `synchronous` cannot change in a transaction.
pub const SQLITE_PRAGMAS: [&str; 2] = ["PRAGMA busy_timeout", "PRAGMA synchronous"];

/// The statements that change one of [`SQLITE_PRAGMAS`] for a transaction and change it back, if it must change.
pub fn retune_sqlite(pragma: &str, current: i64, timeout: Duration) -> Option<(String, String)> {
    const FULL: i64 = 2;
    let wanted = if pragma == SQLITE_PRAGMAS[0] { milliseconds(timeout) } else { current.max(FULL) };
    (wanted != current).then(|| (format!("{pragma} = {wanted}"), format!("{pragma} = {current}")))
}

/// A lock wait as databases take it: never 0, which is no limit, and in steps, so that it seldom changes.
pub(super) fn milliseconds(timeout: Duration) -> i64 {
    timeout.as_millis().clamp(1, 2_000_000_000).next_multiple_of(50) as i64
}

/// A PostgreSQL constant that means the same under every setting and client encoding.
fn literal(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:~".contains(&byte)) {
        format!("'{text}'")
    } else {
        format!("convert_from(decode('{}', 'hex'), 'UTF8')", HEXLOWER.encode(text.as_bytes()))
    }
}

fn parse(file: &'static str) -> Statements {
    let sections = file.split("-- name: ").skip(1).filter_map(|section| section.split_once('\n'));
    let sql = |body: &str| {
        let lines: Vec<_> = body.lines().filter(|line| !line.starts_with("--")).collect();
        lines.join("\n").trim().trim_end_matches(';').to_owned()
    };
    sections.map(|(name, body)| (name.trim(), sql(body))).collect()
}
