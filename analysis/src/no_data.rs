//! What a measurement is when there is nothing to judge. Without a policy the conditions decide, except that
//! a success on missing data that they do not test for becomes [`NoData::Wait`].

use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serin_crds::{AnalysisPhase, FieldError, Measurement, Metric, Time};

use crate::Due;

/// On a template or a run: `POLICY` and `METRIC=POLICY`, separated by commas.
pub const ANNOTATION: &str = "serin.dev/no-data";
/// In a measurement's metadata: `empty`, `NaN`, `Inf` or `partial`.
pub(crate) const METADATA_KEY: &str = "noData";
/// In the metadata of a measurement that waits for data: the time at which it becomes `Inconclusive`.
const DEADLINE_KEY: &str = "noDataDeadline";
const MOST_ENTRIES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum NoData {
    /// Asks again without counting the measurement, and in the end pauses.
    Wait,
    Pause,
    Fail,
    Pass,
    /// The conditions alone decide, as in Argo Rollouts.
    Conditions,
}

/// The metric's `own` policy, or else the controller's.
///
/// A webhook's empty reply can be its answer, so the only policy of the controller that applies to it is `conditions`.
pub fn select_policy(metric: &Metric, own: Option<NoData>, controller_policy: Option<NoData>) -> Option<NoData> {
    own.or(controller_policy.filter(|policy| metric.provider.web.is_none() || *policy == NoData::Conditions))
}

/// Whether `measurement` is `Inconclusive` and had no data.
pub(crate) fn is_inconclusive(measurement: &Measurement) -> bool {
    measurement.phase == AnalysisPhase::Inconclusive && measurement.metadata.contains_key(METADATA_KEY)
}

pub(crate) fn set_deadline(measurement: &mut Measurement, wait_start: Timestamp, timeout: Duration) {
    if let Ok(deadline) = wait_start.checked_add(timeout) {
        measurement.metadata.insert(DEADLINE_KEY.into(), Time::new(deadline).to_string());
    }
}

/// When the wait of `measurement` for data times out. `None` unless it is waiting.
pub fn get_deadline(measurement: &Measurement) -> Option<Timestamp> {
    measurement.metadata.get(DEADLINE_KEY).filter(|_| !measurement.phase.is_final())?.parse().ok()
}

/// By metric. One with no name is for all the others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policies(Vec<(Option<String>, NoData)>);

impl Policies {
    /// `annotation` is the value of [`ANNOTATION`].
    pub fn parse(annotation: Option<&str>) -> Result<Self, FieldError> {
        let entries = annotation.unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let parse = |(position, entry): (usize, &str)| {
            let (metric, policy) =
                entry.rsplit_once('=').map_or((None, entry), |(metric, policy)| (Some(metric), policy));
            let policy = NoData::from_str(policy.trim()).ok().filter(|_| position < MOST_ENTRIES);
            let detail =
                "must be wait, pause, fail, pass or conditions, or METRIC= and one of them, at most 1000 times";
            Ok((metric.map(|name| name.trim().into()), policy.ok_or_else(|| invalid(entry, detail))?))
        };
        entries.enumerate().map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// For a template, whose policies concern only its own metrics. Each is then named.
    pub fn of_template(annotation: Option<&str>, metrics: &[Metric]) -> Result<Self, FieldError> {
        let given = Self::parse(annotation)?;
        let mut named = given.0.iter().filter_map(|(metric, _)| metric.as_ref());
        if let Some(unknown) = named.find(|name| metrics.iter().all(|metric| metric.name != **name)) {
            return Err(invalid(unknown, "the template has no metric of this name; correct it"));
        }
        let own: Vec<_> = metrics.iter().filter_map(|it| Some((Some(it.name.clone()), given.of(&it.name)?))).collect();
        match own.iter().filter_map(|(name, _)| name.as_ref()).find(|name| name.contains(',') || name.trim() != *name) {
            Some(odd) => {
                Err(invalid(odd, "a metric that has a policy cannot have a comma or outer spaces in its name"))
            }
            None => Ok(Self(own)),
        }
    }

    /// The last that names the metric, or else the last for all.
    pub fn of(&self, metric: &str) -> Option<NoData> {
        self.of_any(&[metric])
    }

    /// A template knows its metric by the name as written, and a step may know it with its arguments in place.
    pub fn of_due(&self, due: &Due) -> Option<NoData> {
        self.of_any(&[&due.metric, &due.unresolved.name])
    }

    pub(crate) fn of_any(&self, names: &[&str]) -> Option<NoData> {
        let named = self.0.iter().rfind(|(name, _)| name.as_deref().is_some_and(|name| names.contains(&name)));
        named.or_else(|| self.0.iter().rfind(|(name, _)| name.is_none())).map(|(_, policy)| *policy)
    }

    pub fn extend(&mut self, later: &Self) {
        self.0.extend_from_slice(&later.0);
    }

    /// The annotation of a run, if it needs one. `own` is what its Rollout or Experiment gives it.
    pub fn annotation(&self, own: Option<String>) -> Option<String> {
        let entry = |(metric, policy): &(Option<String>, NoData)| match metric {
            Some(metric) => format!("{metric}={policy}"),
            None => policy.to_string(),
        };
        self.0.iter().map(entry).chain(own).reduce(|all, entry| format!("{all},{entry}"))
    }
}

fn invalid(value: &str, detail: &str) -> FieldError {
    FieldError::invalid(format!("metadata.annotations[{ANNOTATION}]"), value, detail)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{metric, parse};

    #[test]
    fn a_templates_policy_reaches_only_its_own_metrics_and_a_steps_named_one_wins() {
        let metrics = ["errors", "latency", "saturation"].map(|name| parse(metric(name, json!({}))));
        let template = Policies::of_template(Some(" latency = pass,wait,\n"), &metrics).unwrap();
        let run = Policies::parse(template.annotation(Some("errors=fail".into())).as_deref()).unwrap();
        let found = ["errors", "latency", "saturation", "another"].map(|name| run.of(name));
        assert_eq!(found, [Some(NoData::Fail), Some(NoData::Pass), Some(NoData::Wait), None]);

        let open = Policies::parse(Some("pass, {{args.app}}-errors=fail")).unwrap();
        assert_eq!(open.of_any(&["shop-errors", "{{args.app}}-errors"]), Some(NoData::Fail));

        assert!(Policies::of_template(Some("erors=fail"), &metrics).unwrap_err().message.contains("no metric"));
        assert!(Policies::parse(Some("abort")).unwrap_err().message.contains("must be wait, pause, fail, pass"));
        assert_eq!(Policies::default().annotation(None), None);
    }
}
