//! Any HTTP request.

use std::time::Duration;

use reqwest::Method;
use reqwest::header::{CONTENT_LENGTH, HeaderName, TRANSFER_ENCODING};
use url::Url;

use super::http::{self, Client};
use super::{Letter, RetryPolicy, Section, Sender, Sending};
use crate::fields::Fields;

pub const SECTION: Section = Section {
    is_by_service: true,
    is_replaced_whole: true,
    ..Section::new("webhook", &["method", "path", "body"], read)
};

const MOST_HEADERS: usize = 100;
/// An attempt may cost two writes to the Rollout.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

struct Webhook {
    url: Url,
    client: Client,
    retries: RetryPolicy,
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    let (url, mut client) = (http::url(&fields.required("url")?, "url")?, Client::read(fields)?);
    let listed = fields.take("headers");
    fields.each(listed, "headers", |header| {
        let name = HeaderName::from_bytes(header.required("name")?.as_bytes());
        // A wrong length would corrupt a connection that others use next.
        let name = name.ok().filter(|name| ![CONTENT_LENGTH, TRANSFER_ENCODING].contains(name));
        let name =
            name.filter(|_| client.headers.len() < MOST_HEADERS).ok_or("this header cannot be set; remove it")?;
        client.headers.insert(name, http::header_value(&header.text("value")?, "value")?);
        Ok(())
    })?;
    client.read_basic_auth(fields)?;
    let usual = RetryPolicy::default();
    let retries = RetryPolicy {
        first_wait: wait(fields, "retryWaitMin")?.unwrap_or(usual.first_wait),
        longest_wait: wait(fields, "retryWaitMax")?.unwrap_or(usual.longest_wait),
        most_retries: fields.number("retryMax")?.map_or(usual.most_retries, u32::from),
    };
    Ok(Box::new(Webhook { url, client, retries }))
}

/// Argo takes only a number of nanoseconds.
fn wait(fields: &mut Fields, name: &str) -> Result<Option<Duration>, String> {
    let text = fields.text_or(name, "0")?;
    let with_unit = || serin_crds::duration::parse(&text).ok()?.try_into().ok();
    let wait = text.parse().ok().map(Duration::from_nanos).or_else(with_unit);
    let wait = wait.ok_or(format!("{name} must be a duration, such as 5s"))?;
    Ok((!wait.is_zero()).then(|| wait.max(SHORTEST_WAIT)))
}

impl Sender for Webhook {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let method = Method::from_bytes(letter.field_or("method", "GET").as_bytes());
            let method = method.ok().filter(|method| method != Method::CONNECT);
            let method = method.ok_or("the template's method is not valid; write POST, for example".to_owned())?;
            let url = match letter.field("path") {
                "" => self.url.clone(),
                path => http::below(&self.url, path)?,
            };
            let body = if letter.part.is_null() { &letter.notification.message } else { letter.field("body") };
            self.client.send(letter, method, url, None, body.to_owned()).await.map(drop)
        })
    }

    fn retry_policy(&self) -> RetryPolicy {
        self.retries
    }
}
