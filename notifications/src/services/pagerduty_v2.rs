//! Alerts through PagerDuty's Events API v2. The recipient names one of `serviceKeys`.

use serde_json::json;
use url::Url;

use super::http::{self, Client};
use super::secret_keys::Recipients;
use super::{Letter, Section, Sender, Sending, without_empty};
use crate::fields::Fields;

const FIELDS: &[&str] = &["summary", "severity", "source", "component", "group", "class", "url", "dedupKey"];
pub const SECTION: Section = Section { is_replaced_whole: true, ..Section::new("pagerdutyv2", FIELDS, read) };

struct Events {
    url: Url,
    keys: Recipients,
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    let api = http::url(&fields.text_or("apiURL", "https://events.pagerduty.com")?, "apiURL")?;
    Ok(Box::new(Events { url: http::below(&api, "v2/enqueue")?, keys: Recipients::read(fields, "serviceKeys")? }))
}

impl Sender for Events {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let mut payload = json!({});
            for name in ["summary", "severity", "source"] {
                payload[name] = letter.required(&SECTION, name)?.into();
            }
            ["component", "group", "class"].into_iter().for_each(|name| payload[name] = letter.field(name).into());
            let event = without_empty(json!({
                "routing_key": self.keys.get(&letter.to.recipient)?,
                "event_action": "trigger",
                "dedup_key": letter.field("dedupKey"),
                "payload": without_empty(payload),
                "client": "Serin",
                "client_url": letter.field("url"),
            }));
            Client::default().post_json(letter, self.url.clone(), event).await.map(drop)
        })
    }

    fn check_recipient(&self, recipient: &str) -> Result<(), String> {
        self.keys.get(recipient).map(drop)
    }
}
