//! The flags of Argo Rollouts' controller that have no meaning here. They are accepted, so that only the image changes.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

const WITHOUT_MEANING: [(&str, &str); 5] = [
    ("rollout-resync", "timers are exact, so there is no resync"),
    (
        "rollout-threads experiment-threads analysis-threads service-threads ingress-threads ephemeral-metadata-threads \
         ephemeral-metadata-update-pod-retries",
        "one queue serves and retries all work; see --qps and --worker-threads",
    ),
    (
        "istio-api-version traffic-split-api-version traefik-api-version ingress-api-version \
         aws-target-group-binding-api-version",
        "Serin chooses the API version itself",
    ),
    ("ambassador-api-version appmesh-crd-version", "that router is not supported"),
    ("alb-ingress-classes nginx-ingress-classes", "every Ingress that a Rollout names is watched, whatever its class"),
];

/// Each that was given, with the reason why it has no effect.
pub struct ArgoFlags(Vec<(&'static str, &'static str)>);

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    WITHOUT_MEANING.into_iter().flat_map(|(flags, reason)| flags.split(' ').map(move |flag| (flag, reason)))
}

impl ArgoFlags {
    pub fn log(&self) {
        self.0.iter().for_each(|(flag, reason)| tracing::warn!("--{flag} has no effect: {reason}"));
    }
}

impl Args for ArgoFlags {
    fn augment_args(command: Command) -> Command {
        command.args(all().map(|(name, _)| Arg::new(name).long(name).hide(true).allow_negative_numbers(true)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ArgoFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(all().filter(|(name, _)| matches.contains_id(name)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
