//! Plays many random histories, and shrinks those that fail.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::app::App;
use crate::coverage::Coverage;
use crate::history::History;
use crate::play::play;
use crate::routing::Routing;

/// The first history that broke a promise in one way.
#[derive(Debug)]
pub struct Failure {
    pub seed: u64,
    /// How many broke it in that way.
    pub count: u64,
    generate: fn(u64) -> History,
}

/// The words of a broken promise, less its names and numbers.
fn kind_of(broken: &str) -> String {
    let words =
        broken.split(' ').enumerate().filter(|(at, word)| *at == 1 || !word.contains(|c: char| c.is_ascii_digit()));
    words.map(|(_, word)| word).collect::<Vec<_>>().join(" ")
}

/// `played` is called after each history, with the first few seeds that break a promise in each way.
pub fn campaign(
    generate: fn(u64) -> History,
    seeds: Range<u64>,
    threads: usize,
    played: impl Fn(Option<(u64, &str)>) + Sync,
) -> (Coverage, Vec<Failure>) {
    let (next, results) = (AtomicU64::new(seeds.start), Mutex::new((Coverage::default(), BTreeMap::new())));
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds.end)
        {
            let outcome = play(&generate(seed), false);
            let (coverage, failures) = &mut *results.lock();
            coverage.add(&outcome.coverage);
            let news = outcome.broken_promise.as_deref().filter(|broken| {
                let failure = failures.entry(kind_of(broken)).or_insert(Failure { seed, count: 0, generate });
                *failure = Failure { seed: seed.min(failure.seed), count: failure.count + 1, generate };
                failure.count <= 5
            });
            played(news.map(|broken| (seed, broken)));
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let (coverage, failures) = results.into_inner();
    (coverage, failures.into_values().collect())
}

/// A history that breaks the same promise in the same way, and from which no one thing can be taken.
pub fn shrink(mut history: History) -> History {
    let kind = |history: &History| play(history, false).broken_promise.as_deref().map(kind_of);
    let wanted = kind(&history);
    while let Some(smaller) = smaller_histories(&history).into_iter().find(|smaller| kind(smaller) == wanted) {
        history = smaller;
    }
    history
}

fn smaller_histories(history: &History) -> Vec<History> {
    fn without<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
        (0..items.len()).rev().map(|at| [&items[..at], &items[at + 1..]].concat())
    }
    let app = &history.app;
    let plainer = [
        App { background: None, ..app.clone() },
        App { has_services: app.has_services && app.routing.is_some(), ..app.clone() },
        App { aborts_at_deadline: false, ..app.clone() },
        App {
            routing: app.routing.map(|it| Routing { limits_surge: false, delay_seconds: None, ..it }),
            ..app.clone()
        },
        App { history_limit: 10, ..app.clone() },
        App { replicas: (app.replicas - 1).max(1), ..app.clone() },
    ];
    let apps = without(&app.steps).map(|steps| App { steps, ..app.clone() }).chain(plainer).filter(|it| it != app);
    let shorter = without(&history.actions).map(|actions| History { actions, ..history.clone() });
    shorter.chain(apps.map(|app| History { app, ..history.clone() })).collect()
}

impl Display for Failure {
    /// Shrinks it, which takes a moment.
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (Self { seed, count, .. }, history) = (self, shrink((self.generate)(self.seed)));
        let outcome = play(&history, true);
        writeln!(out, "Seed {seed}, of {count} like it: {}", outcome.broken_promise.unwrap_or_default())?;
        write!(out, "Shrunk to {history}{}", outcome.transcript)
    }
}
