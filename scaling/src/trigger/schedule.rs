//! The `cron` trigger.

use croner::Cron;
use croner::parser::CronParser;
use jiff::Timestamp;
use jiff1::tz::TimeZone;
use serin_crds::FieldError;

use super::settings::{Settings, invalid};
use super::{Goal, Reading};

#[derive(Clone, PartialEq)]
pub struct Schedule {
    zone: TimeZone,
    start: Cron,
    end: Cron,
    replicas: u32,
}

impl Schedule {
    /// Also returns the metric's name.
    pub(super) fn new(settings: &Settings) -> Result<(Self, String), FieldError> {
        let [zone, start, end, replicas] =
            ["timezone", "start", "end", "desiredReplicas"].map(|key| settings.required(key));
        let (zone, start, end, replicas) = (zone?, start?, end?, replicas?);
        if start == end {
            return Err(invalid("end", end, "must differ from start"));
        }
        let count = replicas.parse().ok().filter(|count| *count > 0);
        let schedule = Self {
            zone: TimeZone::get(zone).map_err(|_| invalid("timezone", zone, "must be a zone such as Europe/Paris"))?,
            start: pattern("start", start)?,
            end: pattern("end", end)?,
            replicas: count.ok_or_else(|| invalid("desiredReplicas", replicas, "must be a whole number above 0"))?,
        };
        let spelled = |text: &str| {
            text.replace(' ', "").replace('*', "x").replace('/', "Sl").replace('?', "Qm").replace(',', "Cm")
        };
        Ok((schedule, format!("cron-{zone}-{}-{}", spelled(start), spelled(end))))
    }

    pub fn read(&self, metric: &str, now: Timestamp) -> Result<Reading, String> {
        let now = jiff1::Timestamp::from_second(now.as_second()).map_err(|error| error.to_string())?;
        let now = now.to_zoned_datetime(self.zone.clone());
        let next = |name: &str, pattern: &Cron| {
            pattern.find_next_occurrence(&now, false).map_err(|_| format!("{name} never comes: name a day that exists"))
        };
        let is_open = next("end", &self.end)? <= next("start", &self.start)?;
        let value = if is_open { self.replicas.into() } else { 0.0 };
        Ok(Reading::of(metric, value, Goal { target: 1.0, activation: 0.0 }))
    }
}

fn pattern(key: &str, text: &str) -> Result<Cron, FieldError> {
    let parsed = (text.len() <= 256 && text.split_whitespace().count() == 5)
        .then(|| CronParser::builder().sloppy_ranges(true).build().parse(text).ok());
    let pattern =
        parsed.flatten().ok_or_else(|| invalid(key, text, "must be five cron fields, such as 0 8 * * 1-5"))?;
    // The search for a day that never comes would run to the year 5000, so it is tried from shortly before that.
    let has_a_day = pattern.find_next_occurrence(&jiff1::civil::datetime(4960, 1, 1, 0, 0, 0, 0), false).is_ok();
    has_a_day.then_some(pattern).ok_or_else(|| invalid(key, text, "it never comes: name a day that exists"))
}
