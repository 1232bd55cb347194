//! Google Chat's incoming webhooks.

use serde_json::json;

use super::http::Client;
use super::secret_keys::Recipients;
use super::{Letter, Section, Sender, Sending, without_empty};
use crate::fields::{self, Fields};

pub const SECTION: Section = Section::new("googlechat", &["cards", "cardsV2", "threadKey"], read);

struct GoogleChat {
    urls: Recipients,
    client: Client,
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    Ok(Box::new(GoogleChat { urls: Recipients::read(fields, "webhooks")?, client: Client::read(fields)? }))
}

impl Sender for GoogleChat {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let list = |name| {
                let document = fields::yaml(letter.field(name)).map_err(|problem| format!("{name}: {problem}"))?;
                fields::list(document, name)
            };
            let (cards, numbered) = (list("cards")?, list("cardsV2")?.into_iter().enumerate());
            let newer: Vec<_> =
                numbered.map(|(at, card)| json!({"cardId": format!("card-{at}"), "card": card})).collect();
            let text = if cards.is_empty() && newer.is_empty() { letter.notification.message.as_str() } else { "" };
            let mut url = self.urls.url(&letter.to.recipient)?;
            if let Some(key) = letter.part["threadKey"].as_str() {
                let thread = [("threadKey", key), ("messageReplyOption", "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD")];
                url.query_pairs_mut().extend_pairs(thread);
            }
            let message = without_empty(json!({"text": text, "cards": cards, "cardsV2": newer}));
            self.client.post_json(letter, url, message).await.map(drop)
        })
    }

    fn check_recipient(&self, recipient: &str) -> Result<(), String> {
        self.urls.url(recipient).map(drop)
    }

    fn has_address_for_each(&self) -> bool {
        true
    }
}
