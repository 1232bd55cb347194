//! What a pod does, as told by the words in its image tag.

use std::time::Duration;

/// Longer times in a tag are cut to this.
const MAX_SECONDS: f64 = 86_400.0;
/// A kubelet restarts a container a second after its first exit, then after this delay, doubling up to the maximum.
const INITIAL_BACKOFF: Duration = Duration::from_secs(10);
const MAX_BACKOFF: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Behaviour {
    pub start_delay: Duration,
    /// How long the pod is ready, and then unready, in turn.
    pub flap: Option<Duration>,
    pub failing: bool,
    /// How long the pod is ready before each time that it is OOM-killed.
    pub oom_interval: Option<Duration>,
    pub is_unpullable: bool,
    pub error_rate: f64,
    pub mean_latency: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// As the API server made it, so it takes no write.
    Pending,
    Unpullable,
    Ready,
    Unready,
    /// Each transition to it is one more exit of the containers.
    CrashLooping,
    Succeeded,
    Failed,
}

impl Behaviour {
    pub fn from_tag(tag: &str, start_delay: Duration) -> Self {
        let seconds = |number: f64| Duration::from_secs_f64(number.min(MAX_SECONDS));
        let mut behaviour = Self { start_delay, ..Self::default() };
        for word in tag.split('-') {
            match split_number(word) {
                Some(("failing", None)) => behaviour.failing = true,
                Some(("unpullable", None)) => behaviour.is_unpullable = true,
                Some(("oom", number)) => behaviour.oom_interval = Some(seconds(number.unwrap_or(5.0).max(0.1))),
                Some(("slow", number)) => behaviour.start_delay = seconds(number.unwrap_or(5.0)),
                Some(("flapping", number)) => behaviour.flap = Some(seconds(number.unwrap_or(5.0).max(0.1))),
                Some(("errors", number)) => behaviour.error_rate = number.unwrap_or(100.0).min(100.0) / 100.0,
                Some(("latency", Some(millis))) => behaviour.mean_latency = Some(seconds(millis.max(0.001) / 1000.0)),
                _ => {}
            }
        }
        behaviour
    }

    /// The state after `state` and how long until it comes, or `None` if the pod stays as it is.
    pub fn next(&self, state: State, runs_once: bool, exit_count: u32) -> Option<(Duration, State)> {
        let end = if self.failing { State::Failed } else { State::Succeeded };
        match state {
            State::Pending if self.is_unpullable => Some((Duration::ZERO, State::Unpullable)),
            State::Pending if runs_once && self.start_delay.is_zero() => Some((Duration::ZERO, end)),
            State::Pending if runs_once => Some((Duration::ZERO, State::Ready)),
            State::Ready if runs_once => Some((self.start_delay, end)),
            State::Pending if self.failing => Some((self.start_delay, State::CrashLooping)),
            State::Pending => Some((self.start_delay, State::Ready)),
            State::Ready if self.oom_interval.is_some() => Some((self.oom_interval?, State::CrashLooping)),
            State::Ready => Some((self.flap?, State::Unready)),
            State::Unready => Some((self.flap?, State::Ready)),
            State::CrashLooping => Some((get_backoff(exit_count), if self.failing { state } else { State::Ready })),
            State::Unpullable | State::Succeeded | State::Failed => None,
        }
    }
}

fn get_backoff(exit_count: u32) -> Duration {
    match exit_count.checked_sub(2) {
        Some(doublings) => INITIAL_BACKOFF.saturating_mul(2_u32.saturating_pow(doublings)).min(MAX_BACKOFF),
        None => Duration::from_secs(1),
    }
}

/// `slow2.5` is `("slow", Some(2.5))`.
fn split_number(word: &str) -> Option<(&str, Option<f64>)> {
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match &word[name.len()..] {
        "" => Some((name, None)),
        digits => Some((name, Some(digits.parse().ok()?))),
    }
}

pub(super) fn tag_of(image: &str) -> &str {
    let without_digest = image.split_once('@').map_or(image, |(name, _)| name);
    match without_digest.rsplit_once(':') {
        Some((_, tag)) if !tag.contains('/') => tag,
        _ => "latest",
    }
}

/// Whether the tag asks for no metric series.
pub(super) fn is_silent(tag: &str) -> bool {
    tag.split('-').any(|word| word == "silent")
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;

    #[test]
    fn the_tag_is_neither_a_port_nor_a_digest() {
        for (image, tag) in [
            ("web:v2-slow2", "v2-slow2"),
            ("web", "latest"),
            ("failing:5000/web", "latest"),
            ("registry:5000/web:v1@sha256:00ff", "v1"),
            ("web@sha256:00ff", "latest"),
        ] {
            assert_eq!(tag_of(image), tag, "{image}");
        }
    }

    #[test]
    fn words_set_behaviour_and_other_text_does_not() {
        let plain = Behaviour::default();
        let ms = Duration::from_millis;
        for (tag, expected) in [
            ("v2-slow2.5-errors30", Behaviour { start_delay: ms(2500), error_rate: 0.3, ..plain }),
            ("slow-flapping", Behaviour { start_delay: ms(5000), flap: Some(ms(5000)), ..plain }),
            ("flapping0-errors999", Behaviour { flap: Some(ms(100)), error_rate: 1.0, ..plain }),
            ("latency250", Behaviour { mean_latency: Some(ms(250)), ..plain }),
            (&format!("slow{}", "9".repeat(400)), Behaviour { start_delay: ms(86_400_000), ..plain }),
            ("1.19-alpine-slowly-notfailing-slow1.2.3-slowinf-é5--", plain),
        ] {
            assert_eq!(Behaviour::from_tag(tag, Duration::ZERO), expected, "{tag}");
        }
    }

    #[test]
    fn each_life_takes_its_course() {
        for (tag, runs_once, expected) in [
            ("v1", false, vec![(7, Ready)]),
            ("slow0", false, vec![(0, Ready)]),
            ("slow2-failing", false, [2, 1, 10, 20].map(|wait| (wait, CrashLooping)).to_vec()),
            ("oom3", false, vec![(7, Ready), (3, CrashLooping), (1, Ready), (3, CrashLooping)]),
            ("unpullable", false, vec![(0, Unpullable)]),
            ("flapping3", false, vec![(7, Ready), (3, Unready), (3, Ready), (3, Unready)]),
            ("slow0", true, vec![(0, Succeeded)]),
            ("slow2-failing", true, vec![(0, Ready), (2, Failed)]),
        ] {
            let behaviour = Behaviour::from_tag(tag, Duration::from_secs(7));
            let mut exit_count = 0;
            let life = std::iter::successors(behaviour.next(Pending, runs_once, 0), |(_, state)| {
                exit_count += u32::from(*state == CrashLooping);
                behaviour.next(*state, runs_once, exit_count)
            });
            let life: Vec<_> = life.map(|(wait, state)| (wait.as_secs(), state)).take(4).collect();
            assert_eq!(life, expected, "{tag}");
        }
    }
}
