//! A canary's steps, and how far it has come.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serin_crds::{CanaryStep, names};

use crate::view::rollout::RolloutView;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// The step's key in the manifest, such as `setWeight`.
    kind: &'static str,
    /// Its weight, duration, templates or name.
    detail: String,
    state: State,
    /// The end of the current step, if that is a timed pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum State {
    Done,
    Current,
    Ahead,
}

pub fn all(rollout: &RolloutView) -> Vec<Step> {
    let status = &rollout.status;
    let current = usize::try_from(status.current_step_index.unwrap_or(0)).unwrap_or(0);
    let paused = status.pause_conditions.iter().find(|pause| pause.reason == names::PAUSE_CANARY_STEP);
    let end = |step: &CanaryStep| {
        let length = SignedDuration::from_secs(step.pause.as_ref()?.seconds().ok()??);
        paused?.start_time.0.checked_add(length).ok()
    };
    let report = |(index, step): (usize, &CanaryStep)| {
        let state = match index {
            _ if status.abort || index > current => State::Ahead,
            _ if index == current => State::Current,
            _ => State::Done,
        };
        let (kind, detail) = describe(step);
        Step { kind, detail, state, until: end(step).filter(|_| state == State::Current) }
    };
    rollout.spec.steps().iter().enumerate().map(report).collect()
}

fn describe(step: &CanaryStep) -> (&'static str, String) {
    let list = |names: &mut dyn Iterator<Item = &str>| names.collect::<Vec<_>>().join(", ");
    match step {
        CanaryStep { set_weight: Some(weight), .. } => ("setWeight", weight.to_string()),
        CanaryStep { pause: Some(pause), .. } => {
            let length =
                pause.seconds().ok().flatten().map(|length| format!("{:#}", SignedDuration::from_secs(length)));
            ("pause", length.or(pause.duration.as_ref().map(ToString::to_string)).unwrap_or_default())
        }
        CanaryStep { experiment: Some(experiment), .. } => {
            ("experiment", list(&mut experiment.templates.iter().map(|it| it.name.as_str())))
        }
        CanaryStep { analysis: Some(analysis), .. } => {
            ("analysis", list(&mut analysis.templates.iter().map(|it| it.template_name.as_str())))
        }
        CanaryStep { set_canary_scale: Some(scale), .. } => {
            let pods = scale.replicas.map(|count| format!("{count} replicas"));
            let size = scale.weight.map(|weight| format!("weight {weight}")).or(pods);
            ("setCanaryScale", size.unwrap_or_else(|| "match traffic".into()))
        }
        CanaryStep { plugin: Some(plugin), .. } => ("plugin", plugin.name.clone()),
        CanaryStep { set_header_route: Some(route), .. } => ("setHeaderRoute", route.name.clone()),
        CanaryStep { set_mirror_route: Some(route), .. } => ("setMirrorRoute", route.name.clone()),
        _ => ("invalid", String::new()),
    }
}
