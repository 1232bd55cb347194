//! The buttons of a Rollout's page, each of which is a verb.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serin_crds::PauseCondition;

use crate::api::{Api, Kind};
use crate::verbs::orders::{self, Promotion};
use crate::verbs::{set_image, undo};
use crate::view::rollout::RolloutView;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "camelCase", deny_unknown_fields)]
pub enum Action {
    Promote { full: bool, seen: Seen },
    Abort { seen: Seen },
    Retry { seen: Seen },
    Pause {},
    Resume {},
    Restart {},
    Undo { revision: NonZeroU64, seen: Seen },
    SetImage { container: String, image: String, seen: Seen },
}

/// Where a Rollout stood when a button was pressed. The page gets it with each report, and hands it back.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Seen {
    version: Version,
    stable_hash: String,
    aborted: bool,
    /// `spec.paused`, under which a promotion only resumes.
    held: bool,
    step: Option<i32>,
    pauses: Vec<PauseCondition>,
}

#[derive(Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
struct Version {
    uid: Option<String>,
    hash: String,
}

impl Seen {
    pub fn of(RolloutView { object, spec, status, .. }: &RolloutView) -> Self {
        Self {
            version: Version { uid: object.metadata.uid.clone(), hash: status.current_pod_hash.clone() },
            stable_hash: status.stable_rs.clone(),
            aborted: status.abort,
            held: spec.paused,
            step: status.current_step_index,
            pauses: status.pause_conditions.clone(),
        }
    }
}

impl Action {
    pub async fn perform(self, api: &Api, name: &str) -> Result<String> {
        let rollout = RolloutView::new(api.get(Kind::Rollout, name).await?);
        let now = Seen::of(&rollout);
        ensure!(self.is_meant_for(&now), "the Rollout has moved on since you chose this; cancel, and look at it again");
        match self {
            // These two check again as they write.
            Self::Promote { full: true, .. } => orders::promote_among_many(api, &rollout, Promotion::Full).await,
            Self::Promote { .. } => orders::promote_seen(api, name, Promotion::Next, &now.version.hash, now.step).await,
            Self::Abort { .. } => orders::abort(api, name).await,
            Self::Retry { .. } => orders::retry(api, name).await,
            Self::Pause {} => orders::pause(api, name).await,
            Self::Resume {} => orders::resume(api, name).await,
            Self::Restart {} => orders::restart(api, name, Duration::ZERO).await,
            Self::Undo { revision, .. } => undo::undo(api, name, revision.get()).await,
            Self::SetImage { container, image, .. } => {
                let (container, image) =
                    set_image::parse_assignment(&format!("{container}={image}")).map_err(|remedy| anyhow!(remedy))?;
                set_image::set_image(api, name, &container, &image).await
            }
        }
    }

    /// Whether it would still do what its dialog said. An update's progress is no reason to refuse to stop it.
    fn is_meant_for(&self, now: &Seen) -> bool {
        match self {
            Self::Promote { seen, .. } => {
                (&seen.version, seen.aborted, seen.held, seen.step, &seen.pauses)
                    == (&now.version, now.aborted, now.held, now.step, &now.pauses)
            }
            Self::Abort { seen } => seen.version == now.version && seen.stable_hash == now.stable_hash,
            Self::Retry { seen } => seen.version == now.version && now.aborted,
            Self::Undo { seen, .. } | Self::SetImage { seen, .. } => seen.version == now.version,
            Self::Pause {} | Self::Resume {} | Self::Restart {} => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_action_is_refused_once_it_would_do_something_else() {
        let at = |change: &Value| {
            let status = json!({"currentPodHash": "b", "stableRS": "a", "currentStepIndex": 0});
            let mut rollout = json!({"metadata": {"uid": "1"}, "status": status});
            json_patch::merge(&mut rollout, change);
            Seen::of(&RolloutView::new(rollout.into()))
        };
        let seen = at(&json!({}));
        let actions = [
            json!({"action": "promote", "full": true, "seen": seen}),
            json!({"action": "abort", "seen": seen}),
            json!({"action": "retry", "seen": seen}),
            json!({"action": "undo", "revision": 1, "seen": seen}),
        ];
        let pause = json!({"reason": "InconclusiveAnalysisRun", "startTime": "2026-01-01T00:00:00Z"});
        for (change, expected) in [
            (json!({"status": {"replicas": 9}}), "promote abort undo"),
            (json!({"status": {"currentStepIndex": 1}}), "abort undo"),
            (json!({"status": {"pauseConditions": [pause]}}), "abort undo"),
            (json!({"spec": {"paused": true}}), "abort undo"),
            (json!({"status": {"abort": true}}), "abort retry undo"),
            (json!({"status": {"stableRS": "b", "currentStepIndex": 3}}), "undo"),
            (json!({"status": {"currentPodHash": "c", "abort": true}}), ""),
            (json!({"metadata": {"uid": "2"}}), ""),
        ] {
            let meant = actions.iter().filter(|it| Action::deserialize(*it).unwrap().is_meant_for(&at(&change)));
            let meant: Vec<_> = meant.map(|it| it["action"].as_str().unwrap()).collect();
            assert_eq!(meant.join(" "), expected, "{change}");
        }
    }
}
