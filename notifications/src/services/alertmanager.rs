//! Alerts in Prometheus' Alertmanager.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use url::Url;

use super::http::{self, Client};
use super::{Letter, Section, Sender, Sending, in_time, without_empty};
use crate::fields::Fields;

pub const SECTION: Section =
    Section { maps: &["labels", "annotations"], ..Section::new("alertmanager", &["generatorURL"], read) };

const MOST_TARGETS: usize = 16;
const LONGEST_TIMEOUT: u16 = 60;

struct Alertmanager {
    /// The members of one cluster.
    urls: Vec<Url>,
    client: Client,
    timeout: Duration,
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    let (scheme, path) = (fields.text_or("scheme", "http")?, fields.text_or("apiPath", "/api/v2/alerts")?);
    let mut targets = fields.texts("targets")?;
    if targets.len() > MOST_TARGETS {
        return Err(format!("targets has more than {MOST_TARGETS} entries; remove some"));
    }
    if targets.is_empty() {
        targets.push("127.0.0.1:9093".into());
    }
    let url = |target: &String| match target.contains("://") {
        true => Err("a target is HOST:PORT; put its scheme into the field scheme".to_owned()),
        false => http::url(&format!("{scheme}://{target}{path}"), "a target, with scheme and apiPath,"),
    };
    let mut client = Client::read(fields)?;
    if let Some(token) = Some(fields.text("bearerToken")?).filter(|token| !token.is_empty()) {
        client.authorize("Bearer ", &token, "bearerToken")?;
    }
    client.read_basic_auth(fields)?;
    let timeout = Duration::from_secs(fields.number("timeout")?.unwrap_or(3).min(LONGEST_TIMEOUT).into());
    Ok(Box::new(Alertmanager { urls: targets.iter().map(url).collect::<Result<_, _>>()?, client, timeout }))
}

impl Sender for Alertmanager {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let labels = letter.part["labels"].as_object().cloned();
            let mut labels = labels.ok_or("the template has no alertmanager.labels; add one".to_owned())?;
            labels.entry("alertname").or_insert(json!(letter.notification.template));
            let alert = without_empty(json!({
                "labels": labels,
                "annotations": letter.part["annotations"],
                "generatorURL": letter.field("generatorURL"),
                "startsAt": letter.notification.time,
            }));
            let post = async |url: &Url| self.client.post_json(letter, url.clone(), json!([alert])).await.map(drop);
            // Members do not pass alerts on, so each is told, and one that has heard is enough.
            let outcomes = join_all(self.urls.iter().map(|url| in_time(self.timeout, post(url)))).await;
            let rank = |outcome: &Result<(), crate::Failure>| outcome.as_ref().err().map(|it| !it.is_transient());
            outcomes.into_iter().min_by_key(rank).unwrap_or(Ok(()))
        })
    }

    fn timeout(&self) -> Duration {
        self.timeout + Duration::from_secs(1)
    }
}
