//! Matches a Rollout's subscriptions with the configurations that serve it.

use std::collections::BTreeSet;

use crate::fields::Entry;
use crate::subscriptions::{self, Subscription};
use crate::{Config, Data, Destination, Sent, quoted};

/// A trigger and a destination of one configuration, both of which are sound.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    /// A position among the configurations.
    pub config: usize,
    pub trigger: String,
    pub destination: Destination,
}

#[derive(Debug, Default)]
pub struct Routing {
    pub routes: BTreeSet<Route>,
    /// Why a subscription will get nothing.
    pub problems: BTreeSet<String>,
    /// About fields that have no effect.
    pub remarks: BTreeSet<String>,
}

/// Argo Rollouts has an Event for each of these, and Serin has none.
const NEVER_FIRED: [&str; 8] = [
    "on-load-balancer-not-found",
    "on-replica-set-create-error",
    "on-step-plugin-transition",
    "on-target-group-unverified",
    "on-target-group-verified",
    "on-target-group-verify-error",
    "on-traffic-routing-error",
    "on-weight-verify-error",
];
/// Of the pairs of trigger and destination that are looked at for one Rollout.
const MOST_PAIRS: usize = 1000;

impl Routing {
    /// As in Argo, each configuration serves the annotations on its own: a trigger of one never uses a template or a
    /// service of another.
    pub fn of(configs: &[&Config], labels: &Data, annotations: &Data) -> Self {
        let mut routing = Self::default();
        let mut annotated = BTreeSet::new();
        for entry in subscriptions::in_annotations(annotations) {
            routing.remarks.extend(entry.remark);
            match entry.content {
                Ok(subscriptions) => annotated.extend(subscriptions.into_iter().take(MOST_PAIRS + 1 - annotated.len())),
                Err(problem) => drop(routing.problems.insert(problem)),
            }
        }
        let mut room = MOST_PAIRS;
        for subscription in &annotated {
            let tried = configs.iter().enumerate().map(|it| routing.add(it, subscription, true, &mut room));
            let lacks: Vec<_> = tried.collect();
            if lacks.iter().all(Option::is_some) {
                routing.problems.extend(lacks.into_iter().flatten());
            }
        }
        for (position, config) in configs.iter().enumerate() {
            let standing = routing.sound(config, &config.subscriptions).into_iter().flatten();
            for subscription in standing.filter(|it| it.selector.matches(labels)).flat_map(|it| &it.subscriptions) {
                let lack = routing.add((position, config), subscription, false, &mut room);
                routing.problems.extend(lack);
            }
        }
        if room == 0 {
            routing.problems.insert(format!("a Rollout may have {} subscriptions; remove some", MOST_PAIRS - 1));
        }
        routing.keep_what_can_be_recorded(configs);
        routing
    }

    /// Returns what the configuration lacks to serve it, which is no fault if another has that.
    fn add(
        &mut self,
        (position, config): (usize, &&Config),
        Subscription { trigger, destination }: &Subscription,
        is_annotated: bool,
        room: &mut usize,
    ) -> Option<String> {
        let in_config = |problem: String| format!("{}: {problem}", config.name());
        if !config.services.contains_key(&destination.service) {
            return config.service(&destination.service).err().map(in_config);
        }
        let for_service = config.default_triggers.get(&destination.service).filter(|_| is_annotated);
        let triggers = match for_service.or(config.default_triggers.get("")) {
            _ if !trigger.is_empty() => std::slice::from_ref(trigger),
            Some(defaults) => self.sound(config, defaults)?,
            None => {
                return Some(in_config(format!("{destination} names no trigger; name one, or add defaultTriggers")));
            }
        };
        let mut lack = None;
        for trigger in triggers.iter().take(*room) {
            *room -= 1;
            let route = Route { config: position, trigger: trigger.clone(), destination: destination.clone() };
            if !config.triggers.contains_key(trigger) {
                lack = config.trigger(trigger).err().map(in_config);
            } else if let Err(problem) = self.check(config, &route) {
                self.problems.insert(in_config(problem));
            } else {
                self.routes.insert(route);
            }
        }
        lack
    }

    fn check(&mut self, config: &Config, Route { trigger, destination, .. }: &Route) -> Result<(), String> {
        let (conditions, service) = (config.trigger(trigger)?, config.service(&destination.service)?);
        service.check_recipient(&destination.recipient).map_err(|problem| format!("for {destination}, {problem}"))?;
        if NEVER_FIRED.contains(&trigger.as_str()) && conditions.iter().all(|it| it.when.is_empty()) {
            return Err(format!("Serin has no Event that fires {}; use on-reconciliation-error", quoted(trigger)));
        }
        let templates = conditions.iter().flat_map(|condition| &condition.send);
        for name in templates.clone() {
            let template = config.template(name)?;
            template.check(service.section()).map_err(|problem| format!("template.{name}: {problem}"))?;
            if template.reads_secret(service.section()) && !config.exposes_secret_to(destination) {
                return Err(format!(
                    "template.{name} uses .secrets, and a Rollout's annotation chose the recipient {destination}; remove \
                     .secrets from the template, or list that recipient in the key subscriptions"
                ));
            }
        }
        let remarks = templates.map(|name| &config.templates[name].remark);
        let remarks = remarks.chain([&config.triggers[trigger].remark, &config.services[&destination.service].remark]);
        self.remarks.extend(remarks.flatten().map(|remark| format!("{}: {remark}", config.name())));
        Ok(())
    }

    fn sound<'a, T>(&mut self, config: &Config, entry: &'a Entry<T>) -> Option<&'a T> {
        let complaints = if entry.content.is_ok() { &mut self.remarks } else { &mut self.problems };
        complaints.extend(entry.complaint().map(|complaint| format!("{}: {complaint}", config.name())));
        entry.content.as_ref().ok()
    }

    /// Keys that pushed each other out of the annotation would be sent for ever.
    fn keep_what_can_be_recorded(&mut self, configs: &[&Config]) {
        let (mut keys, before) = (0, self.routes.len());
        self.routes.retain(|route| {
            let conditions = configs[route.config].trigger(&route.trigger).into_iter().flatten();
            let needed = conditions.filter(|condition| !condition.when.is_empty()).count();
            keys += needed;
            needed == 0 || keys <= Sent::MOST_KEYS
        });
        if self.routes.len() < before {
            let most = Sent::MOST_KEYS;
            self.problems.insert(format!("a Rollout may have {most} pairs of a when and a recipient; remove some"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{config, data};

    const CENTRAL: [(&str, &str); 11] = [
        ("service.slack", "token: $token"),
        ("service.webhook.hook", "url: http://hook.test"),
        ("service.teams", "recipientUrls: {dev: 'http://teams.test', gone: $absent}"),
        ("service.opsgenie", "{}"),
        ("template.t", "message: hello\nteams: {title: '{{ nope }}'}"),
        ("trigger.on-a", "- send: [t]"),
        ("trigger.on-b", "- {when: 'true', send: [t]}"),
        ("trigger.on-weight-verify-error", "- send: [t]"),
        ("defaultTriggers", "[on-a]"),
        ("defaultTriggers.hook", "[on-b]"),
        ("subscriptions", "- {recipients: ['slack:all', hook], selector: team=shop}"),
    ];

    fn routed(configs: &[&Config], labels: &[(&str, &str)], name: &str, value: &str) -> (String, String) {
        let annotations = data(&[(&format!("notifications.argoproj.io/{name}"), value)]);
        let Routing { routes, problems, .. } = Routing::of(configs, &data(labels), &annotations);
        let shown = routes.iter().map(|it| format!("{} {} {}", it.config, it.trigger, it.destination).replace('"', ""));
        (shown.collect::<Vec<_>>().join(", "), Vec::from_iter(problems).join("\n"))
    }

    #[test]
    fn every_form_of_subscription_is_read() {
        let long = "- trigger: [on-a, on-b]\n  destinations: [{service: slack, recipients: [7]}]";
        for (name, value, expected) in [
            ("subscribe.on-a.slack", "a; b;;a", "0 on-a slack:a, 0 on-a slack:b"),
            ("subscribe.slack", "a", "0 on-a slack:a"),
            ("subscribe.hook", "", "0 on-b hook"),
            ("subscriptions", long, "0 on-a slack:7, 0 on-b slack:7"),
            ("subscriptions", "", ""),
            ("other", "a", ""),
        ] {
            assert_eq!(routed(&[&config(&CENTRAL)], &[], name, value), (expected.into(), String::new()), "{name}");
        }
        let by_label = routed(&[&config(&CENTRAL)], &[("team", "shop")], "subscribe.slack", "all");
        assert_eq!(by_label.0, "0 on-a hook, 0 on-a slack:all");
    }

    #[test]
    fn a_subscription_that_would_get_nothing_says_why() {
        let many = |count: usize| (0..count).map(|number| format!("{number};")).collect::<String>();
        for (name, value, said) in [
            ("subscribe.on-c.slack", "a", "argo-rollouts-notification-configmap: there is no trigger \"on-c\""),
            ("subscribe.on-a.email", "a", "there is no service \"email\""),
            ("subscribe.on-a.opsgenie", "a", "no service of type \"opsgenie\""),
            ("subscribe.on-a.slack", "", "name a channel"),
            ("subscribe.on-a.teams", "ops", "recipientUrls has no \"ops\""),
            ("subscribe.on-a.teams", "gone", "has no key \"absent\""),
            ("subscribe.on-a.teams", "dev", "template.t: teams.title: line 1: there is no function \"nope\""),
            ("subscribe.on-weight-verify-error.slack", "a", "no Event that fires"),
            ("subscribe.on-b.slack", &many(101), "may have 100 pairs"),
            ("subscribe.on-a.slack", &many(1001), "more than 1000 subscriptions"),
            (
                "subscriptions",
                "trigger: on-a",
                "metadata.annotations[notifications.argoproj.io/subscriptions]: it must",
            ),
        ] {
            let (_, problems) = routed(&[&config(&CENTRAL)], &[], name, value);
            assert!(problems.contains(said), "{name}: {problems}");
        }
    }

    #[test]
    fn the_operators_secret_is_not_rendered_for_a_recipient_that_a_tenant_chose() {
        let templates = [
            ("template.t", "message: '{{ .secrets.token }}'"),
            ("template.all", "message: '{{ toJson (omit . \"time\") }}'"),
        ];
        let entries = [&CENTRAL[..], &templates].concat();
        let operators = config(&entries);
        let tenants = Config::parse("shop", true, &data(&entries), data(&[("token", "hunter2")]));
        for (config, to, is_exposed) in [
            (&operators, "slack:mine", false),
            (&operators, "slack:all", true),
            (&operators, "hook:a", true),
            (&tenants, "slack:mine", true),
        ] {
            let to = Destination::parse(to);
            let (routes, problems) = routed(&[config], &[], &format!("subscribe.on-a.{}", to.service), &to.recipient);
            assert_eq!((routes.is_empty(), problems.contains("uses .secrets")), (!is_exposed, !is_exposed), "{to}");
            let notification = config.render(&["all".into()], &to, &crate::testing::subject()).unwrap();
            assert_eq!(notification.message.contains("hunter2"), is_exposed, "{to}");
        }
    }

    #[test]
    fn configurations_do_not_mix_and_one_that_serves_is_enough() {
        let own = [("service.webhook.own", "url: http://own.test"), ("trigger.on-own", "- send: []")];
        let configs = [&config(&CENTRAL), &Config::parse("shop", true, &data(&own), Data::new())];
        assert_eq!(routed(&configs, &[], "subscribe.on-own.own", ""), ("1 on-own own".into(), String::new()));
        let (routes, problems) = routed(&configs, &[], "subscribe.on-own.slack", "a");
        assert!(routes.is_empty() && problems.contains("no trigger") && problems.contains("no service"), "{problems}");
    }
}
