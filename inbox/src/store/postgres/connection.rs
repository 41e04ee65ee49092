//! One connection, driven by the thread that uses it. It has no thread of its own, and no session state.

use std::future::poll_fn;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use futures_util::future::{join, join_all};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout_at;
use tokio_postgres::error::SqlState;
use tokio_postgres::{AsyncMessage, Client, Row};

use super::address::location::Location;
use super::failure::{self, Failure};
use super::pieces;
use super::statement::Statement;
use crate::StoreError;
use crate::store::Result;

/// After this long unused, a connection must show that it is alive before it is trusted with a write.
const TRUSTED_FOR: Duration = Duration::from_secs(2);
/// How long a farewell to the server may take.
const PARTING: Duration = Duration::from_millis(20);
/// The driver's buffers never shrink, so a connection that has carried more than this is not kept.
const MOST_BUFFERED: usize = 20 << 20;

/// Ends with the transaction. Commits are synced whatever the server's default, and a stricter setting stays.
/// The planner is kept to the indexes, as a queue's statistics are always out of date.
const SETTINGS: &str = "
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off;
    SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

/// The rows of each statement.
pub(super) type Results = Vec<Vec<Row>>;

pub(super) struct Connection {
    /// Taken only to be dropped.
    parts: Option<(Runtime, Client)>,
    driver: JoinHandle<()>,
    notifications: mpsc::Receiver<String>,
    used_at: Instant,
    is_bloated: bool,
}

impl Connection {
    pub fn open(location: &Location, deadline: Instant) -> Result<Self> {
        // Its only thread looks up a host's name, and then ends.
        let runtime = Builder::new_current_thread().enable_all().thread_keep_alive(Duration::ZERO).build();
        let runtime =
            runtime.map_err(|error| StoreError::outage(format!("cannot open a socket: {error}")))?;
        let (client, mut socket) = match runtime.block_on(location.connect(deadline)) {
            Ok(connected) => connected,
            Err(error) => {
                runtime.shutdown_timeout(PARTING);
                return Err(error);
            }
        };
        let (sender, notifications) = mpsc::channel(16);
        let driver = runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    let _ = sender.try_send(notification.payload().to_owned());
                }
            }
        });
        let parts = Some((runtime, client));
        Ok(Self { parts, driver, notifications, used_at: Instant::now(), is_bloated: false })
    }

    /// One transaction, sent whole, in one round trip unless it has a large body.
    pub fn run(
        &mut self,
        statements: &[Statement],
        deadline: Instant,
    ) -> std::result::Result<Results, Failure> {
        let (runtime, client) = parts(&self.parts);
        let left = deadline.saturating_duration_since(Instant::now());
        let dead = |failure: Failure| Failure { is_worth_retry: true, ..failure };
        // The server gives up a little sooner, so that it can say why, and holds no lock for a client that is gone.
        let limit = (left.as_millis() * 9 / 10).clamp(1, i32::MAX as u128);
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = {limit};
             SET LOCAL idle_in_transaction_session_timeout = {limit}; {SETTINGS}"
        );
        let begin = async { client.batch_execute(&begin).await.map_err(|e| dead(failure::of_statement(&e))) };
        let begin = if self.used_at.elapsed() > TRUSTED_FOR {
            // A firewall may have dropped it without a word, and then only waiting can tell.
            within(runtime, Instant::now() + (left / 3).min(TRUSTED_FOR), begin).map_err(dead)??;
            None
        } else {
            Some(begin)
        };
        let begun = async {
            match begin {
                Some(begin) => begin.await,
                None => Ok(()),
            }
        };
        // Each request is queued when it is first polled, which is in this order.
        let answers = join_all(statements.iter().map(|statement| async {
            let values = statement.values.iter().map(|(value, kind)| (&**value, kind.clone()));
            client.query_typed_raw(statement.sql, values).await?.try_collect::<Vec<_>>().await
        }));
        let rest = async {
            let sent = pieces::send(client, statements.iter().flat_map(|one| &one.large_bodies)).await;
            (sent, join(answers, client.batch_execute("COMMIT")).await)
        };
        let (begun, (sent, (answers, committed))) = within(runtime, deadline, join(begun, rest))?;
        self.used_at = Instant::now();
        self.is_bloated |= statements.iter().any(|statement| statement.bytes > MOST_BUFFERED);
        begun?;
        let answers = sent.and(answers.into_iter().collect::<std::result::Result<Results, _>>());
        let results =
            answers.and_then(|rows| committed.map(|()| rows)).map_err(|e| failure::of_statement(&e))?;
        self.is_bloated |= results.iter().flatten().any(|row| row.raw_size_bytes() > MOST_BUFFERED);
        Ok(results)
    }

    /// Statements with no values, as one transaction with no deadline. The server commits it without another word
    /// from here, so a process that is frozen meanwhile keeps no lock.
    pub fn run_to_end(&self, sql: &str) -> std::result::Result<(), Failure> {
        let (runtime, client) = parts(&self.parts);
        runtime.block_on(client.batch_execute(sql)).map_err(|error| {
            let mut failure = failure::of_statement(&error);
            failure.is_worth_retry |= error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE);
            failure
        })
    }

    /// A command with no values, outside any transaction.
    pub fn say(&self, sql: &str, deadline: Instant) -> std::result::Result<(), Failure> {
        let (runtime, client) = parts(&self.parts);
        let said = within(runtime, deadline, client.batch_execute(sql))?;
        said.map_err(|error| Failure { is_worth_retry: true, ..failure::of_statement(&error) })
    }

    /// The next notification's payload, or `None` at `until`.
    pub fn notification(&mut self, until: Instant) -> Result<Option<String>> {
        match within(parts(&self.parts).0, until, self.notifications.recv()) {
            Ok(None) => Err(StoreError::outage("PostgreSQL closed the connection")),
            waited => Ok(waited.ok().flatten()),
        }
    }

    pub fn idle_for(&self) -> Duration {
        self.used_at.elapsed()
    }

    pub fn is_bloated(&self) -> bool {
        self.is_bloated
    }
}

/// Closing the socket is not enough, as a forked child may hold it open.
impl Drop for Connection {
    fn drop(&mut self) {
        if let Some((runtime, client)) = self.parts.take() {
            drop(client);
            let _ = within(&runtime, Instant::now() + PARTING, &mut self.driver);
            runtime.shutdown_timeout(PARTING);
        }
    }
}

fn parts(parts: &Option<(Runtime, Client)>) -> (&Runtime, &Client) {
    let (runtime, client) = parts.as_ref().expect("a connection has its parts until it is dropped");
    (runtime, client)
}

fn within<T>(
    runtime: &Runtime,
    deadline: Instant,
    work: impl Future<Output = T>,
) -> std::result::Result<T, Failure> {
    runtime.block_on(async { timeout_at(deadline.into(), work).await }).map_err(|_| Failure::timeout())
}
