//! What rendering one notification may cost. gotmpl's functions get no context, so it is kept for each thread.

use std::cell::Cell;

use gotmpl::{Result, TemplateError, Value};
use jiff::Timestamp;

/// In all the fields of a notification.
const MOST_OUTPUT_KIB: usize = 256;
/// About one for each byte that functions read or make.
const MOST_WORK: usize = 32 << 20;
/// The work of one action, argument or element.
pub const STEP: usize = 32;
const MOST_DEPTH: usize = 64;

thread_local! {
    static WORK: Cell<usize> = const { Cell::new(0) };
    static OUTPUT: Cell<usize> = const { Cell::new(0) };
    static NOW: Cell<Timestamp> = const { Cell::new(Timestamp::UNIX_EPOCH) };
}

pub fn renew(now: Timestamp) {
    WORK.set(MOST_WORK);
    OUTPUT.set(MOST_OUTPUT_KIB << 10);
    NOW.set(now);
}

pub fn now() -> Timestamp {
    NOW.get()
}

pub fn error(message: impl Into<String>) -> TemplateError {
    TemplateError::Exec(message.into())
}

pub fn spend(work: usize) -> Result<()> {
    WORK.set(WORK.get().checked_sub(work).ok_or_else(|| error("it takes too much work; simplify its loops"))?);
    Ok(())
}

/// Pays for reading all of a value. Parts that are shared count each time.
pub fn spend_on(value: &Value) -> Result<()> {
    fn within(value: &Value, levels: usize) -> Result<()> {
        let levels = levels.checked_sub(1).ok_or_else(|| error(format!("a value nests over {MOST_DEPTH} deep")))?;
        spend(STEP + value.as_str().map_or(0, str::len))?;
        match value {
            Value::List(items) => items.iter().try_for_each(|item| within(item, levels)),
            Value::Map(entries) => entries.iter().try_for_each(|(key, it)| spend(key.len()).and(within(it, levels))),
            _ => Ok(()),
        }
    }
    within(value, MOST_DEPTH)
}

#[derive(Default)]
pub struct Output(pub String);

impl Output {
    pub fn too_large() -> String {
        format!("the notification is larger than {MOST_OUTPUT_KIB} KiB; shorten it")
    }
}

impl std::fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        OUTPUT.set(OUTPUT.get().checked_sub(text.len()).ok_or(std::fmt::Error)?);
        self.0.push_str(text);
        Ok(())
    }
}
