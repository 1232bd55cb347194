//! One watch that keeps a [`Table`], for any number of one visitor's pages.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::StatusCode;
use futures::{Stream, StreamExt, stream};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};

use super::live;
use super::problem::Problem;
use super::table::{Cursor, Row, Table};
use crate::api::{Api, Change, Query};

/// Changes are gathered for this long into one frame.
const GATHERING_TIME: Duration = Duration::from_millis(200);

pub struct Fleet {
    table: watch::Sender<Table>,
    task: AbortHandle,
}

impl Fleet {
    /// It ends once nobody has read it for `patience`.
    pub fn start(api: Api, query: Query, patience: Duration) -> Self {
        let table = watch::Sender::new(Table::default());
        let kept = table.clone();
        let task = tokio::spawn(async move {
            let Err(problem) = keep(&kept, &api, &query, patience).await;
            kept.send_modify(|table| table.end_with(problem));
        });
        Self { table, task: task.abort_handle() }
    }

    pub fn has_ended(&self) -> bool {
        self.table.borrow().end.is_some()
    }

    pub fn is_read(&self) -> bool {
        self.table.receiver_count() > 0
    }

    pub fn frames(&self) -> impl Stream<Item = Result<String, Problem>> + use<> {
        stream::try_unfold((self.table.subscribe(), Cursor::default()), async |(mut table, mut cursor)| {
            loop {
                let frame = {
                    let table = table.borrow_and_update();
                    table.end.clone().map_or_else(|| Ok(table.read(&mut cursor)), Err)?
                };
                if let Some(frame) = frame {
                    return Ok(Some((frame, (table, cursor))));
                }
                if table.changed().await.is_err() {
                    return Ok(None);
                }
                sleep(GATHERING_TIME).await;
            }
        })
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn keep(
    table: &watch::Sender<Table>,
    api: &Api,
    query: &Query,
    patience: Duration,
) -> Result<Infallible, Problem> {
    let early = table.clone();
    let mut changes = api.watch_as(query, move |object| {
        let row = Row::new(object);
        // A large fleet takes seconds to list, and its first pages can be shown meanwhile.
        early.send_if_modified(|table| !table.is_listed && table.put(row.clone()));
        row
    })?;
    let mut checks = live::checks(|| api.probe(query)).boxed();
    let mut last_read = Instant::now();
    while last_read.elapsed() < patience {
        tokio::select! {
            Some(change) = changes.next() => {
                let change = change?;
                table.send_if_modified(|table| match change {
                    Change::Listed(rows) => table.replace_all(rows),
                    Change::Applied(row) => table.put(row),
                    Change::Deleted(row) => table.remove(&row),
                });
            }
            Some(stale) = checks.next() => {
                let stale = stale?;
                table.send_modify(|table| table.stale = stale);
            }
        }
        if table.receiver_count() > 0 {
            last_read = Instant::now();
        }
    }
    Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the watch has ended for want of readers; ask again"))
}
