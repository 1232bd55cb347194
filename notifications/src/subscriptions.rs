//! Who wants to hear of what: in a Rollout's annotations, and in a ConfigMap's `subscriptions`.

use std::fmt;

use serde_json::Value;
use serin_crds::LabelSelector;

use crate::fields::{Entry, Fields};
use crate::{Data, quoted, selector};

pub const ANNOTATION_PREFIX: &str = "notifications.argoproj.io/";
/// In one annotation or key. A few short lists would otherwise multiply into millions.
const MOST_SUBSCRIPTIONS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Destination {
    /// The name of a service, which is its type unless it was given another.
    pub service: String,
    pub recipient: String,
}

impl Destination {
    /// `SERVICE` or `SERVICE:RECIPIENT`. As in Argo, a second colon ends the recipient.
    pub fn parse(text: &str) -> Self {
        let mut parts = text.split(':').map(String::from);
        Self { service: parts.next().unwrap_or_default(), recipient: parts.next().unwrap_or_default() }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted([&*self.service, &self.recipient].join(":").trim_end_matches(':')))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subscription {
    /// Empty for the default triggers.
    pub trigger: String,
    pub destination: Destination,
}

/// An entry of a ConfigMap's `subscriptions`.
pub(crate) struct Standing {
    pub selector: LabelSelector,
    pub subscriptions: Vec<Subscription>,
}

fn take(count: usize, room: &mut usize) -> Result<(), String> {
    let too_many = || format!("there are more than {MOST_SUBSCRIPTIONS} subscriptions; remove some");
    *room = room.checked_sub(count).ok_or_else(too_many)?;
    Ok(())
}

/// Each trigger with each destination. `room` is how many more there may be.
fn pair(
    mut triggers: Vec<String>,
    destinations: &[Destination],
    room: &mut usize,
) -> Result<Vec<Subscription>, String> {
    if triggers.is_empty() {
        triggers.push(String::new());
    }
    take(triggers.len().saturating_mul(destinations.len()), room)?;
    let for_each = |trigger: String| {
        destinations.iter().map(move |to| Subscription { trigger: trigger.clone(), destination: to.clone() })
    };
    Ok(triggers.into_iter().flat_map(for_each).collect())
}

/// Names are copied for each subscription, and stored in an annotation.
fn names(fields: &mut Fields, field: &str) -> Result<Vec<String>, String> {
    fields.texts(field)?.into_iter().map(|name| short(name, field)).collect()
}

fn short(name: String, field: &str) -> Result<String, String> {
    const LONGEST: usize = 1024;
    if name.len() <= LONGEST {
        Ok(name)
    } else {
        Err(format!("{field} has a name of over {LONGEST} bytes; shorten it"))
    }
}

pub(crate) fn read_standing(document: Value, notes: &mut Fields) -> Result<Vec<Standing>, String> {
    let mut room = MOST_SUBSCRIPTIONS;
    notes.each(document, "", |fields| {
        let destinations: Vec<_> = names(fields, "recipients")?.iter().map(|it| Destination::parse(it)).collect();
        let subscriptions = pair(names(fields, "triggers")?, &destinations, &mut room)?;
        Ok(Standing { selector: selector::parse(&fields.text("selector")?)?, subscriptions })
    })
}

/// One entry for each annotation that subscribes.
pub(crate) fn in_annotations(annotations: &Data) -> impl Iterator<Item = Entry<Vec<Subscription>>> {
    annotations.iter().filter_map(|(key, value)| {
        let (name, field) = (key.strip_prefix(ANNOTATION_PREFIX)?, format!("metadata.annotations[{key}]"));
        if let Some(rest) = name.strip_prefix("subscribe.") {
            let content = read_short_form(rest, value).map_err(|problem| format!("{field}: {problem}"));
            return Some(Entry { content, remark: None });
        }
        name.starts_with("subscriptions").then(|| Entry::read(&field, value, read_long_form))
    })
}

/// `name` is `TRIGGER.SERVICE` or `SERVICE`.
fn read_short_form(name: &str, value: &str) -> Result<Vec<Subscription>, String> {
    let (trigger, service) = name.split_once('.').unwrap_or(("", name));
    let service = service.split('.').next().unwrap_or_default();
    // An empty value subscribes a service that needs no recipient.
    let recipients = value.split(';').map(str::trim).filter(|recipient| !recipient.is_empty() || value.is_empty());
    let to = |name: &str| Ok(Destination { service: service.into(), recipient: short(name.into(), "its value")? });
    pair(vec![trigger.into()], &recipients.map(to).collect::<Result<Vec<_>, String>>()?, &mut { MOST_SUBSCRIPTIONS })
}

fn read_long_form(document: Value, notes: &mut Fields) -> Result<Vec<Subscription>, String> {
    let mut room = MOST_SUBSCRIPTIONS;
    let entries = notes.each(document, "", |fields| {
        let (listed, mut left) = (fields.take("destinations"), room);
        let destinations = fields.each(listed, "destinations", |fields| {
            let service = short(fields.required("service")?, "service")?;
            let recipients = names(fields, "recipients")?;
            take(recipients.len(), &mut left)?;
            Ok(recipients
                .into_iter()
                .map(|recipient| Destination { service: service.clone(), recipient })
                .collect::<Vec<_>>())
        })?;
        pair(names(fields, "trigger")?, &destinations.concat(), &mut room)
    })?;
    Ok(entries.concat())
}
