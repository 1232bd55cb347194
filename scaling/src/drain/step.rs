//! The next thing to do to one pod.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Containers, DELETION_COST, DRAINING, Fate, PROBLEM, Pod, RELEASED, RESUMING, Signal};

/// How long a pod that is starting has to show a running container, before it is taken to have none.
const START_PATIENCE: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Peek,
    Drain,
    Resume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Word {
    Idle,
    Busy,
    Drained,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub verb: Verb,
    /// The drain that the pod was in when it was asked.
    pub draining: Option<Timestamp>,
    pub word: Result<Word, String>,
}

impl Answer {
    /// An answer from an earlier drain says nothing of this one: the worker has resumed since.
    pub fn bears_on(&self, pod: &Pod, verb: Verb) -> bool {
        self.verb == verb && self.draining == pod.draining
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Leave,
    Mark,
    /// With why it has not answered, and when to look again even so.
    Ask {
        verb: Verb,
        problem: Option<String>,
        until: Option<Timestamp>,
    },
    Release {
        is_overdue: bool,
    },
    CallOff,
    Clear,
    Remove,
}

impl Step {
    pub fn next(pod: &Pod, fate: Fate, answer: Option<&Answer>, now: Timestamp) -> Self {
        if pod.released.is_some() {
            return if fate == Fate::Goes { Self::Remove } else { Self::Leave };
        }
        let heard = |verb| match (&pod.signal, answer.filter(|answer| answer.bears_on(pod, verb))) {
            (Signal::Says { is_busy }, _) => Some(Ok(if *is_busy { Word::Busy } else { Word::Drained })),
            (Signal::Missing(reason), _) => Some(Err(reason.to_string())),
            (_, answer) => answer.map(|answer| answer.word.clone()),
        };
        let ask = |verb, until| {
            // Until it has answered this process, what is stored stands.
            let problem = heard(verb).map_or_else(|| pod.problem.as_deref().map(Into::into), Result::err);
            Self::Ask { verb, problem: problem.filter(|_| pod.containers == Containers::Running), until }
        };
        let may_release = fate != Fate::Tried;
        match (fate, pod.draining) {
            (Fate::Stays, None) => Self::Leave,
            (Fate::Stays, Some(_)) if !pod.shakes_hands => Self::Clear,
            (Fate::Stays, Some(_)) if !pod.is_resuming => Self::CallOff,
            (Fate::Stays, Some(_)) if matches!(heard(Verb::Resume), Some(Ok(_))) => Self::Clear,
            (Fate::Stays, Some(_)) => ask(Verb::Resume, None),
            _ if may_release && pod.containers == Containers::Stopped => Self::Release { is_overdue: false },
            (_, Some(since)) if !pod.is_resuming => {
                let is_starting = pod.containers == Containers::Starting;
                let patience = if is_starting { Some(START_PATIENCE) } else { pod.deadline };
                let until = patience.and_then(|patience| since.checked_add(patience).ok()).filter(|_| may_release);
                match heard(Verb::Drain) {
                    Some(Ok(Word::Drained)) if may_release => Self::Release { is_overdue: false },
                    _ if until.is_some_and(|until| until <= now) => Self::Release { is_overdue: !is_starting },
                    _ => ask(Verb::Drain, until),
                }
            }
            _ => Self::Mark,
        }
    }

    /// The annotations to merge into the pod, if this step changes any.
    pub fn annotations(&self, pod: &Pod, now: Timestamp) -> Option<Value> {
        Some(match self {
            Self::Mark => json!({DRAINING: now, RESUMING: null, PROBLEM: null}),
            Self::Ask { problem, .. } if problem.as_deref() != pod.problem.as_deref() => json!({PROBLEM: problem}),
            Self::Release { .. } => json!({RELEASED: now, DELETION_COST: i32::MIN.to_string(), PROBLEM: null}),
            Self::CallOff => json!({RESUMING: "true", PROBLEM: null}),
            Self::Clear => json!({DRAINING: null, RESUMING: null, PROBLEM: null}),
            Self::Leave | Self::Ask { .. } | Self::Remove => return None,
        })
    }
}
