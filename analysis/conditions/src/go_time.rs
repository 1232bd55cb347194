//! Go's layouts for times, such as `2006-01-02`, and its form of durations.

use jiff::Timestamp;

use crate::error::Error;
use crate::time::{self, Time, Zone};

/// `zone` is a name from the IANA database, or `UTC`.
pub fn format(time: Timestamp, layout: &str, zone: &str) -> Result<String, Error> {
    Ok(Time::new(time.as_nanosecond(), Zone::named(zone)?)?.format(layout))
}

/// Text without a zone is in UTC.
pub fn parse(text: &str, layout: &str) -> Option<Timestamp> {
    time::parse(text, layout, &Zone::utc())?.timestamp().ok()
}

pub fn format_duration(nanoseconds: i64) -> String {
    time::duration::format(nanoseconds)
}
