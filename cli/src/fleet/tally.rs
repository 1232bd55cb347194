//! Each Rollout's result: a line as it comes, a progress bar on a terminal, and a summary.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use super::roster::Member;
use crate::output::marks::Mark;
use crate::output::{Format, Table, Text, note, print};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Done,
    Planned,
    Skipped,
    Failed,
    Unfinished,
    NotStarted,
}

impl State {
    fn mark_and_word(self) -> (Mark, &'static str) {
        match self {
            Self::Done => (Mark::Good, "done"),
            Self::Planned => (Mark::Waiting, "planned"),
            Self::Skipped => (Mark::Idle, "skipped"),
            Self::Failed => (Mark::Bad, "failed"),
            Self::Unfinished => (Mark::Working, "unfinished"),
            Self::NotStarted => (Mark::Idle, "not started"),
        }
    }
}

#[derive(Serialize)]
struct Entry {
    namespace: String,
    name: String,
    result: State,
    detail: String,
}

struct Book {
    entries: Vec<Entry>,
    counts: BTreeMap<State, usize>,
    table: Table,
}

pub struct Tally {
    book: RefCell<Book>,
    bar: ProgressBar,
    max_failures: Option<NonZeroUsize>,
    format: Option<Format>,
}

impl Entry {
    fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl Book {
    fn count(&self, state: State) -> usize {
        self.counts.get(&state).copied().unwrap_or(0)
    }

    fn set(&mut self, at: usize, state: State) {
        let before = std::mem::replace(&mut self.entries[at].result, state);
        *self.counts.entry(state).or_default() += 1;
        self.counts.entry(before).and_modify(|count| *count -= 1);
        self.counts.retain(|_, count| *count > 0);
    }

    fn line(&mut self, at: usize) -> String {
        let entry = &self.entries[at];
        let (mark, word) = entry.result.mark_and_word();
        let row = vec![entry.path().into(), mark.before(word), Text::from(entry.detail.as_str())];
        self.table.render(&[row], console::colors_enabled())
    }

    fn totals(&self) -> String {
        let totals = self.counts.iter().map(|(state, count)| format!("{count} {}", state.mark_and_word().1));
        totals.collect::<Vec<_>>().join(", ")
    }
}

impl Tally {
    pub fn new(members: &[Member], max_failures: Option<NonZeroUsize>, format: Option<Format>) -> Self {
        let entry = |Member { chosen, .. }: &Member| Entry {
            namespace: chosen.object.namespace().into(),
            name: chosen.object.name().into(),
            result: State::NotStarted,
            detail: String::new(),
        };
        let entries: Vec<_> = members.iter().map(entry).collect();
        let table = Table::with_widths(vec![entries.iter().map(|entry| entry.path().len()).max().unwrap_or(0), 9]);
        // It draws on standard error, and only if that is a terminal.
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {wide_msg}");
        let bar =
            ProgressBar::new(entries.len() as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let counts = [(State::NotStarted, entries.len())].into();
        Self { book: RefCell::new(Book { entries, counts, table }), bar, max_failures, format }
    }

    pub fn has_stopped(&self) -> bool {
        self.max_failures.is_some_and(|most| self.book.borrow().count(State::Failed) >= most.get())
    }

    pub fn begin(&self, at: usize) {
        let book = &mut *self.book.borrow_mut();
        book.set(at, State::Unfinished);
        self.bar.set_message(book.totals());
    }

    pub fn remark(&self, at: usize, remark: &str) {
        self.bar.suspend(|| note(&format!("{} {remark}", self.book.borrow().entries[at].path())));
    }

    pub fn end(&self, at: usize, state: State, detail: &str) {
        let book = &mut *self.book.borrow_mut();
        book.set(at, state);
        book.entries[at].detail = detail.into();
        if self.format.is_none() {
            // The orders stand even if nobody reads this.
            let _ = self.bar.suspend(|| print(&book.line(at)));
        }
        self.bar.set_message(book.totals());
        self.bar.inc(1);
    }

    /// Fails unless each is done, planned or skipped.
    pub fn sum_up(&self, cluster_flags: &str) -> Result<()> {
        self.bar.finish_and_clear();
        let stop = if self.has_stopped() { ", which is as many as --max-failures allows" } else { "" };
        let book = &mut *self.book.borrow_mut();
        let all = book.entries.len();
        if let Some(format) = self.format {
            format.print(&json!({"rollouts": book.entries, "counts": book.counts}))?;
        } else {
            let unfinished: Vec<_> = (0..all).filter(|at| book.entries[*at].result == State::Unfinished).collect();
            let lines: String = unfinished.into_iter().map(|at| book.line(at)).collect();
            print(&format!("{lines}{all} Rollout{}: {}\n", if all == 1 { "" } else { "s" }, book.totals()))?;
        }
        if let Some(Entry { namespace, name, .. }) = book.entries.iter().find(|entry| entry.result == State::Failed) {
            let failed = book.count(State::Failed);
            anyhow::bail!(
                "{failed} of {all} failed{stop}; `serin why {name} -n {namespace}{cluster_flags}` explains the first"
            );
        }
        ensure!(book.count(State::Unfinished) + book.count(State::NotStarted) == 0, "not all have an outcome");
        Ok(())
    }
}
