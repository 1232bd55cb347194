//! Every wait of a test. Only one that fails waits out its patience.

use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(120);

/// Polls `probe` until it gives `Ok`. Its last `Err` describes what was seen instead.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Result<T, String>) -> T {
    wait_with_timeout(PATIENCE, what, probe)
}

#[track_caller]
pub fn wait_with_timeout<T>(timeout: Duration, what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match probe() {
            Ok(found) => return found,
            Err(seen) if start.elapsed() > timeout => panic!("gave up waiting until {what}; last seen:\n{seen}"),
            Err(_) => {
                thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(250)))
            }
        }
    }
}

/// Returns what `look` sees once `holds` accepts it.
#[track_caller]
pub fn wait_until<T: Debug>(what: &str, mut look: impl FnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    eventually(what, || {
        let seen = look();
        if holds(&seen) { Ok(seen) } else { Err(format!("{seen:#?}")) }
    })
}

#[track_caller]
pub fn wait_until_equal<T: Debug + PartialEq<E>, E: Debug>(what: &str, look: impl FnMut() -> T, expected: E) {
    wait_until(&format!("{what}: {expected:?}"), look, |seen| *seen == expected);
}

#[track_caller]
pub fn wait_for_some<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    eventually(what, || look().ok_or_else(|| "nothing".into()))
}

/// Returns the text, such as a log, once it has all the `parts`.
#[track_caller]
pub fn wait_for_text(mut look: impl FnMut() -> String, parts: &[&str]) -> String {
    eventually(&format!("it says {parts:?}"), || match look() {
        said if parts.iter().all(|part| said.contains(part)) => Ok(said),
        said => Err(said),
    })
}

/// Returns what `look` sees once that is the same before and after `period`.
#[track_caller]
pub fn wait_until_still<T: Debug + PartialEq>(period: Duration, look: impl Fn() -> T) -> T {
    let twice = || {
        let before = look();
        thread::sleep(period);
        (before, look())
    };
    wait_until(&format!("nothing changes for {period:?}"), twice, |(before, after)| before == after).1
}
