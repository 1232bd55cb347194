//! Triggers: when to send, and how often.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use serin_conditions::Variables;
use sha1::{Digest, Sha1};

use crate::fields::Fields;
use crate::subject::RUNS;
use crate::{Config, Failure, Route, Subject};

const MOST_CONDITIONS: usize = 20;
const MOST_TEMPLATES: usize = 20;
/// It is stored in an annotation.
const LONGEST_ONCE_PER: usize = 512;

pub type Trigger = Vec<Condition>;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(skip)]
    index: usize,
    /// Empty for one that only an Event fires.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub when: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub once_per: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The names of templates.
    pub send: Vec<String>,
}

pub(crate) fn read(document: Value, notes: &mut Fields) -> Result<Trigger, String> {
    let nothing = Subject { rollout: Value::Null, analysis_runs: Value::Null, now: Timestamp::UNIX_EPOCH };
    let names = variables(&nothing, &Value::Null).map_err(|error| error.to_string())?;
    let mut count = 0;
    notes.each(document, "", |fields| {
        if count == MOST_CONDITIONS {
            return Err(format!("a trigger may have {MOST_CONDITIONS} conditions; split it"));
        }
        let mut expression = |name| {
            let source = fields.text(name)?;
            let checked = if source.is_empty() { Ok(()) } else { names.check(&source) };
            checked.map(|()| source).map_err(|error| format!("{name}: {error}"))
        };
        let (when, once_per) = (expression("when")?, expression("oncePer")?);
        let (description, send) = (fields.text("description")?, fields.texts("send")?);
        if send.len() > MOST_TEMPLATES {
            return Err(format!("send may name {MOST_TEMPLATES} templates; merge some"));
        }
        count += 1;
        Ok(Condition { index: count - 1, when, once_per, description, send })
    })
}

fn variables(subject: &Subject, secrets: &Value) -> Result<Variables, serin_conditions::Error> {
    Variables::new(subject.variables().into_iter().chain([("secrets", secrets)]), subject.now)
}

impl Condition {
    /// Under which [`Sent`](crate::Sent) records it. Any other spelling than Argo's would make a takeover send again.
    pub fn key(&self, config: &Config, route: &Route, once_per: &str) -> String {
        let hash = BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(&self.when));
        let namespace = if config.is_tenants() { config.namespace() } else { "" };
        let prefix: String =
            [once_per, namespace].iter().filter(|it| !it.is_empty()).flat_map(|it| [it, ":"]).collect();
        let Route { trigger, destination, .. } = route;
        format!("{prefix}{trigger}:[{}].{hash}:{}:{}", self.index, destination.service, destination.recipient)
    }

    pub fn reads_runs(&self) -> bool {
        self.when.contains(RUNS) || self.once_per.contains(RUNS)
    }

    /// Whether it may turn true with no change to the Rollout.
    pub fn reads_the_clock(&self) -> bool {
        self.when.split(|c: char| !c.is_alphanumeric()).any(|word| word == "Now" || word == "now")
    }
}

/// Evaluates the conditions of one configuration on one subject.
pub struct Judge(Variables);

impl Judge {
    pub fn new(config: &Config, subject: &Subject) -> Result<Self, Failure> {
        let variables = variables(subject, config.secret());
        variables.map(Self).map_err(|error| Failure::permanent("cannot read the Rollout").quoting(error))
    }

    /// False without a `when`.
    pub fn holds(&self, condition: &Condition) -> Result<bool, Failure> {
        match condition.when.as_str() {
            "" => Ok(false),
            when => self.0.holds(when).map_err(|error| Failure::permanent("when fails").quoting(error)),
        }
    }

    /// The same, but false where it stumbles over a field that is absent, as most of a status is at times.
    pub fn fires(&self, condition: &Condition) -> Result<bool, Failure> {
        match self.0.holds(&condition.when) {
            Ok(holds) => Ok(holds),
            Err(error) if condition.when.is_empty() || error.is_about_absence() => Ok(false),
            Err(error) => Err(Failure::permanent("when fails").quoting(error)),
        }
    }

    /// The value of `oncePer`. As in Argo it is empty where there is none.
    pub fn once_per(&self, condition: &Condition) -> Result<String, Failure> {
        let value = Some(&condition.once_per).filter(|source| !source.is_empty()).map(|source| self.0.text(source));
        match value.and_then(Result::ok).unwrap_or_default() {
            value if value.len() <= LONGEST_ONCE_PER => Ok(value),
            _ => Err(format!("oncePer gives more than {LONGEST_ONCE_PER} bytes; name a single field").into()),
        }
    }
}

/// `RolloutAborted` fires `on-rollout-aborted`, and `PatchingALBIngress` fires `on-patching-alb-ingress`.
pub fn trigger_of_event(reason: &str) -> String {
    let (bytes, mut name) = (reason.as_bytes(), "on-".to_owned());
    for (at, letter) in reason.char_indices() {
        let ends_a_word = |before: &u8| before.is_ascii_lowercase() || before.is_ascii_digit();
        let begins_a_word = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        if at > 0 && letter.is_ascii_uppercase() && (begins_a_word || ends_a_word(&bytes[at - 1])) {
            name.push('-');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{config, data, subject};
    use crate::{Data, Destination};

    fn judged(entry: &str) -> Result<(bool, String), String> {
        let config = config(&[("trigger.t", entry)]);
        let (condition, judge) = (&config.trigger("t")?[0], Judge::new(&config, &subject()).unwrap());
        judge
            .fires(condition)
            .and_then(|fires| Ok((fires, judge.once_per(condition)?)))
            .map_err(|it| config.explain(&it))
    }

    #[test]
    fn conditions_see_the_rollout_the_time_and_the_secret() {
        for (entry, fires, once_per) in [
            ("- send: [a]", false, ""),
            ("- when: rollout.spec.replicas == 4 && rollout.spec.replicas % 2 == 0", true, ""),
            ("- {when: 'true', oncePer: rollout.metadata.generation}", true, "7"),
            ("- when: 'true'\n  oncePer: rollout.metadata.annotations['a/b']", true, "c"),
            ("- {when: 'true', oncePer: rollout.status.absent}", true, "<nil>"),
            ("- {when: 'true', oncePer: rollout.status.absent.too}", true, ""),
            ("- when: rollout.status.abort", false, ""),
            ("- when: rollout.status.absent.phase == 'Failed'", false, ""),
            ("- when: rollout.status.absent > 1", false, ""),
            ("- when: analysisRuns != nil && analysisRuns[0].status.phase == 'Failed'", false, ""),
            ("- when: any(analysisRuns, .status.phase == 'Failed')", false, ""),
            ("- when: time.Now().Sub(time.Parse(rollout.status.abortedAt)).Minutes() == 10", true, ""),
            ("- when: secrets.port == '25'", true, ""),
        ] {
            assert_eq!(judged(entry), Ok((fires, once_per.into())), "{entry}");
        }
    }

    #[test]
    fn a_condition_that_cannot_work_says_why() {
        for (entry, said) in [
            ("- when: app.status == 1", "trigger.t: in [0], when: unknown name `app`"),
            ("- when: rollout.status ==", "column"),
            (&format!("- send: [{}]", "a,".repeat(21)), "may name 20 templates"),
            ("when: 'true'", "must be a list"),
            ("- when: rollout.status.phase", "gives a string, not true or false"),
            ("- when: rollout.status.phase > 1", "when fails"),
            ("- {when: 'true', oncePer: \"repeat('a', 999)\"}", "more than 512 bytes"),
            (&"- send: [a]\n".repeat(21), "may have 20 conditions"),
        ] {
            assert!(judged(entry).unwrap_err().contains(said), "{entry}: {:?}", judged(entry));
        }
    }

    /// The digest is that of `printf true | sha1sum`, in base64 for URLs.
    #[test]
    fn keys_are_spelt_as_argo_spells_them() {
        let entries = data(&[("trigger.on-x", "- send: [a]\n- when: 'true'")]);
        let route = Route { config: 0, trigger: "on-x".into(), destination: Destination::parse("slack:dev") };
        let key = |is_tenants, once_per| {
            let config = Config::parse("shop", is_tenants, &entries, Data::new());
            config.trigger("on-x").unwrap()[1].key(&config, &route, once_per)
        };
        assert_eq!(key(false, ""), "on-x:[1].X_5TO4MPCKAyY0ipFgr6_IraRNs:slack:dev");
        assert_eq!(key(true, "7"), "7:shop:on-x:[1].X_5TO4MPCKAyY0ipFgr6_IraRNs:slack:dev");
    }

    #[test]
    fn only_a_condition_that_names_the_clock_needs_a_timer() {
        let whens = ["rollout.status.phase == 'Unknown'", "time.Now().Year() > 1", "now().Year() > 1"];
        let config = config(&[("trigger.t", &whens.map(|when| format!("- when: {when}\n")).concat())]);
        let timed: Vec<_> = config.trigger("t").unwrap().iter().map(Condition::reads_the_clock).collect();
        assert_eq!(timed, [false, true, true]);
    }

    #[test]
    fn a_reason_names_its_trigger() {
        assert_eq!(
            ["RolloutStepCompleted", "ScalingReplicaSet", "PatchingALBIngress", "UseTLS"].map(trigger_of_event),
            ["on-rollout-step-completed", "on-scaling-replica-set", "on-patching-alb-ingress", "on-use-tls"]
        );
    }
}
