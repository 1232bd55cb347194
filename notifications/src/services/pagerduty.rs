//! Incidents through PagerDuty's REST API. The recipient is the ID of a service.

use reqwest::header::{ACCEPT, FROM, HeaderValue};
use serde_json::json;
use url::Url;

use super::http::{self, Client};
use super::{Letter, Section, Sender, Sending, without_empty};
use crate::fields::Fields;

pub const SECTION: Section =
    Section { is_replaced_whole: true, ..Section::new("pagerduty", &["title", "body", "urgency", "priorityId"], read) };

struct PagerDuty {
    url: Url,
    client: Client,
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    let api = http::url(&fields.text_or("apiURL", "https://api.pagerduty.com")?, "apiURL")?;
    let mut client = Client::default();
    client.authorize("Token token=", &fields.required("token")?, "token")?;
    client.headers.insert(ACCEPT, HeaderValue::from_static("application/vnd.pagerduty+json;version=2"));
    client.headers.insert(FROM, http::header_value(&fields.text("from")?, "from")?);
    Ok(Box::new(PagerDuty { url: http::below(&api, "incidents")?, client }))
}

impl Sender for PagerDuty {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let given = |name| letter.part[name].as_str();
            let incident = without_empty(json!({
                "type": "incident",
                "title": letter.required(&SECTION, "title")?,
                "service": {"id": letter.to.recipient, "type": "service_reference"},
                "priority": given("priorityId").map(|id| json!({"id": id, "type": "priority_reference"})),
                "urgency": letter.field("urgency").to_lowercase(),
                "body": given("body").map(|details| json!({"type": "incident_body", "details": details})),
            }));
            self.client.post_json(letter, self.url.clone(), json!({"incident": incident})).await.map(drop)
        })
    }

    fn check_recipient(&self, recipient: &str) -> Result<(), String> {
        if recipient.is_empty() { Err("the recipient is empty; name the ID of a service".into()) } else { Ok(()) }
    }
}
