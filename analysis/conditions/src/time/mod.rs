//! Times and time zones that behave as Go's do. Local time is UTC.

pub mod duration;
mod layout;
mod parsing;

use std::rc::Rc;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub use parsing::parse;

use crate::error::{Error, Result};

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;

pub const RFC3339_NANO: &str = "2006-01-02T15:04:05.999999999Z07:00";
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// Go's zero time, the start of the year 1, from which it rounds.
const ZERO: i128 = -62_135_596_800 * SECOND as i128;

/// More changes of offset than any zone has had. Its yearly rule would go on for ever.
const MAX_TRANSITIONS: usize = 300;

pub struct Zone {
    /// Empty for a bare offset.
    pub name: String,
    rules: Rules,
}

enum Rules {
    Database(TimeZone),
    /// Seconds east of UTC.
    Fixed(i32),
}

impl Zone {
    pub fn utc() -> Rc<Self> {
        Self::fixed("UTC", 0)
    }

    fn fixed(name: &str, offset: i32) -> Rc<Self> {
        Rc::new(Self { name: name.into(), rules: Rules::Fixed(offset) })
    }

    pub fn named(name: &str) -> Result<Rc<Self>> {
        if matches!(name, "" | "UTC" | "Local") {
            return Ok(Self::utc());
        }
        // The database ignores case, and Go does not.
        let rules = TimeZone::get(name).ok().filter(|rules| rules.iana_name() == Some(name)).ok_or_else(|| {
            Error::new("unknown time zone").remedy(r#"use a name from the IANA database, such as "Europe/Zurich""#)
        })?;
        Ok(Rc::new(Self { name: name.into(), rules: Rules::Database(rules) }))
    }

    fn offset(&self, nanos: i128) -> i32 {
        match &self.rules {
            Rules::Database(rules) => rules.to_offset(nearest_timestamp(nanos)).seconds(),
            Rules::Fixed(offset) => *offset,
        }
    }

    /// The offset that the zone calls `abbreviation` around the time `nanos`, or else did when it first used it.
    fn offset_called(&self, abbreviation: &str, nanos: i128) -> Option<i32> {
        let Rules::Database(rules) = &self.rules else { return None };
        let day = i128::from(24 * HOUR);
        let history = rules.following(Timestamp::MIN).take(MAX_TRANSITIONS).map(|change| change.timestamp());
        [nanos, nanos - day, nanos + day, i128::MIN]
            .map(nearest_timestamp)
            .into_iter()
            .chain(history)
            .map(|moment| rules.to_offset_info(moment))
            .find(|info| info.abbreviation() == abbreviation)
            .map(|info| info.offset().seconds())
    }

    fn abbreviation(&self, nanos: i128) -> String {
        match &self.rules {
            Rules::Database(rules) => rules.to_offset_info(nearest_timestamp(nanos)).abbreviation().into(),
            Rules::Fixed(_) => self.name.clone(),
        }
    }
}

fn nearest_timestamp(nanos: i128) -> Timestamp {
    let second = nanos.div_euclid(SECOND.into()).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    Timestamp::from_second(second).unwrap_or(if nanos < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

pub struct Time {
    /// Since 1970 began in UTC.
    pub nanos: i128,
    pub zone: Rc<Zone>,
    /// What clocks in the zone show.
    pub civil: DateTime,
}

impl Time {
    pub fn new(nanos: i128, zone: Rc<Zone>) -> Result<Self> {
        let local = nanos + seconds(zone.offset(nanos));
        let whole = i64::try_from(local.div_euclid(SECOND.into())).map_err(|_| out_of_range())?;
        let since_epoch = SignedDuration::new(whole, local.rem_euclid(SECOND.into()) as i32);
        Ok(Self { nanos, zone, civil: EPOCH.checked_add(since_epoch).map_err(|_| out_of_range())? })
    }

    /// The time at which clocks in `zone` show `local`. In a gap or a repeated hour, the choice is Go's.
    fn from_local(local: i128, zone: Rc<Zone>) -> Result<Self> {
        let guess = local - seconds(zone.offset(local));
        Self::new(local - seconds(zone.offset(guess)), zone)
    }

    pub fn timestamp(&self) -> Result<Timestamp> {
        Timestamp::from_nanosecond(self.nanos).map_err(|_| out_of_range())
    }

    pub fn abbreviation(&self) -> String {
        self.zone.abbreviation(self.nanos)
    }

    pub fn weekday(&self) -> i8 {
        self.civil.weekday().to_sunday_zero_offset()
    }

    pub fn is_zero(&self) -> bool {
        self.nanos == ZERO
    }

    pub fn is_daylight_saving(&self) -> bool {
        let Rules::Database(rules) = &self.zone.rules else { return false };
        rules.to_offset_info(nearest_timestamp(self.nanos)).dst().is_dst()
    }

    pub fn since(&self, earlier: &Self) -> i64 {
        duration::saturate(self.nanos - earlier.nanos)
    }

    pub fn add(&self, nanos: i64) -> Result<Self> {
        Self::new(self.nanos + i128::from(nanos), self.zone.clone())
    }

    pub fn round(&self, unit: i64, to_nearest: bool) -> Result<Self> {
        Self::new(ZERO + multiple(self.nanos - ZERO, unit, to_nearest), self.zone.clone())
    }

    /// Days that a month lacks spill into the next: a month after 31 October is 1 December.
    pub fn add_date(&self, years: i64, months: i64, days: i64) -> Result<Self> {
        let civil = self.civil;
        let months =
            (i128::from(civil.year()) + i128::from(years)) * 12 + i128::from(civil.month() - 1) + i128::from(months);
        let year = i16::try_from(months.div_euclid(12)).map_err(|_| out_of_range())?;
        let first = Date::new(year, months.rem_euclid(12) as i8 + 1, 1).map_err(|_| out_of_range())?;
        let days = i128::from(civil.day() - 1) + i128::from(days);
        Self::from_local(local_nanos(first.to_datetime(civil.time())) + days * i128::from(24 * HOUR), self.zone.clone())
    }
}

/// `nanos` rounded down, or to the nearest, to a multiple of `unit`. A unit that is not positive changes nothing.
pub fn multiple(nanos: i128, unit: i64, to_nearest: bool) -> i128 {
    let unit = i128::from(unit.max(1));
    let excess = nanos.rem_euclid(unit);
    nanos - excess + if to_nearest && 2 * excess >= unit { unit } else { 0 }
}

fn local_nanos(civil: DateTime) -> i128 {
    civil.duration_since(EPOCH).as_nanos()
}

fn seconds(count: i32) -> i128 {
    i128::from(count) * i128::from(SECOND)
}

fn out_of_range() -> Error {
    Error::new("the time is beyond the limit of the years -9999 to 9999")
}
