//! Microsoft Teams' connectors, which take a MessageCard.

use serde_json::{Value, json};

use super::http::Client;
use super::secret_keys::Recipients;
use super::{Letter, Section, Sender, Sending, without_empty};
use crate::Failure;
use crate::fields::Fields;

const FIELDS: &[&str] = &["template", "title", "summary", "text", "themeColor", "facts", "sections", "potentialAction"];
pub const SECTION: Section = Section::new("teams", FIELDS, |fields| read(fields, message_card));

struct Teams {
    urls: Recipients,
    client: Client,
    compose: fn(Letter) -> Result<String, Failure>,
}

pub fn read(fields: &mut Fields, compose: fn(Letter) -> Result<String, Failure>) -> Result<Box<dyn Sender>, String> {
    Ok(Box::new(Teams { urls: Recipients::read(fields, "recipientUrls")?, client: Client::read(fields)?, compose }))
}

fn message_card(letter: Letter) -> Result<String, Failure> {
    if let Some(whole) = letter.part["template"].as_str() {
        return Ok(whole.into());
    }
    let (mut sections, facts) = (letter.json_list("sections")?, letter.json_list("facts")?);
    sections.extend((!facts.is_empty()).then(|| json!({"facts": facts})));
    let card: Value = json!({
        "@type": "MessageCard",
        "@context": "https://schema.org/extensions",
        "title": letter.field("title"),
        "summary": letter.field("summary"),
        "text": letter.field_or("text", &letter.notification.message),
        "themeColor": letter.field("themeColor"),
        "sections": sections,
        "potentialAction": letter.json_list("potentialAction")?,
    });
    Ok(without_empty(card).to_string())
}

impl Sender for Teams {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let (url, body) = (self.urls.url(&letter.to.recipient)?, (self.compose)(letter)?);
            let reply = self.client.post_json(letter, url, body).await?;
            // A connector answers 1, and tells of its failures with the status 200. A workflow answers nothing, or JSON.
            match reply.trim() {
                "1" | "" => Ok(()),
                text if text.starts_with('{') => Ok(()),
                text => {
                    let is_busy = text.contains("HTTP error 429") || text.contains("HTTP error 5");
                    Err(Failure::permanent("Teams refused it").quoting(text).transient_if(is_busy))
                }
            }
        })
    }

    fn check_recipient(&self, recipient: &str) -> Result<(), String> {
        self.urls.url(recipient).map(drop)
    }

    fn has_address_for_each(&self) -> bool {
        true
    }
}
