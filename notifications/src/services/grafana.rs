//! Annotations in Grafana. The recipient is their tags, separated by `|`.

use serde_json::json;
use url::Url;

use super::http::{self, Client};
use super::{Letter, Section, Sender, Sending};
use crate::fields::Fields;

pub const SECTION: Section = Section::new("grafana", &[], read);

struct Grafana {
    url: Url,
    client: Client,
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    let (api, mut client) = (http::url(&fields.required("apiUrl")?, "apiUrl")?, Client::read(fields)?);
    if let Some(key) = Some(fields.text("apiKey")?).filter(|key| !key.is_empty()) {
        client.authorize("Bearer ", &key, "apiKey")?;
    }
    let mut url = api.clone();
    url.set_path(&format!("{}/annotations", api.path().trim_end_matches('/')));
    Ok(Box::new(Grafana { url, client }))
}

impl Sender for Grafana {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        let tags: Vec<_> = letter.to.recipient.split('|').filter(|tag| !tag.is_empty()).collect();
        let (time, text) = (letter.notification.time.as_millisecond(), &letter.notification.message);
        let annotation = json!({"time": time, "tags": tags, "text": text});
        Box::pin(async move { self.client.post_json(letter, self.url.clone(), annotation).await.map(drop) })
    }
}
