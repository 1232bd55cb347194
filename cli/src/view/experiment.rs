//! An Experiment, as `get` and `list` show it.

use jiff::Timestamp;
use serin_crds::{ExperimentSpec, duration};

use super::replica_set::ReplicaSetView;
use super::snapshot::{ExperimentSnapshot, experiment_status};
use super::{created, summary, tree};
use crate::api::Object;
use crate::output::{Table, Text, age, marks};

pub const COLUMNS: [&str; 5] = ["NAME", "STATUS", "DURATION", "REMAINING", "AGE"];

pub fn render(experiment: &ExperimentSnapshot, now: Timestamp, colors: bool) -> String {
    let ExperimentSnapshot { object, status, replica_sets, .. } = experiment;
    let sets: Vec<_> = replica_sets.iter().map(ReplicaSetView::without_roles).collect();
    let mut rows = vec![
        vec!["Name:".into(), object.name().into()],
        vec!["Namespace:".into(), object.namespace().into()],
        vec!["Status:".into(), marks::phase(status.phase.as_str())],
    ];
    rows.extend((!status.message.is_empty()).then(|| vec!["Message:".into(), status.message.as_str().into()]));
    rows.extend(summary::image_rows(&sets));
    let tree = Table::default().render(&tree::experiment_rows(experiment, now), colors);
    format!("{}\n{tree}", Table::with_widths(vec![15]).render(&rows, colors))
}

/// When the duration of a running one is over.
pub fn end(experiment: &Object) -> Option<Timestamp> {
    let (spec, status) = (experiment.spec::<ExperimentSpec>().ok()?, experiment_status(experiment));
    status.available_at.filter(|_| !status.phase.is_final())?.0.checked_add(duration::parse(&spec.duration).ok()?).ok()
}

pub fn cells(experiment: &Object, now: Timestamp) -> [Text; 5] {
    let lasts = experiment.spec::<ExperimentSpec>().ok().and_then(|spec| duration::parse(&spec.duration).ok());
    let left = end(experiment).map(|end| end.duration_since(now));
    let [lasts, left, lived] = [lasts, left, created(experiment).map(|time| now.duration_since(time))]
        .map(|span| span.map_or("-".into(), |span| age(span).into()));
    [experiment.name().into(), experiment_status(experiment).phase.as_str().into(), lasts, left, lived]
}
