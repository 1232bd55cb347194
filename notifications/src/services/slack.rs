//! Slack's Web API, with a thread for each `groupingKey`.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use reqwest::Method;
use serde_json::Value;
use sha1::{Digest, Sha1};
use url::Url;

use super::http::{self, Client};
use super::{Letter, Section, Sender, Sending};
use crate::Failure;
use crate::fields::Fields;

const FIELDS: &[&str] =
    &["username", "icon", "attachments", "blocks", "groupingKey", "notifyBroadcast", "deliveryPolicy"];
pub const SECTION: Section = Section { is_replaced_whole: true, ..Section::new("slack", FIELDS, read) };

/// For each configuration.
const MOST_THREADS: usize = 5000;
const LONGEST_ID: usize = 64;
/// Slack tells of these with the status 200.
const PASSING_ERRORS: [&str; 6] =
    ["ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"];

struct Slack {
    api: Url,
    client: Client,
    username: String,
    icon: String,
    unfurls: bool,
}

/// The first message of a thread.
#[derive(Clone)]
struct Thread {
    /// A digest of its service, recipient and key.
    id: [u8; 20],
    /// Its ID. `chat.update` takes no name.
    channel: String,
    timestamp: String,
}

/// By the namespace of the configuration, oldest first.
#[derive(Default)]
pub struct Threads(Mutex<HashMap<String, VecDeque<Thread>>>);

impl Threads {
    fn get(&self, letter: Letter) -> Option<Thread> {
        let id = thread_id(letter)?;
        self.0.lock().get(letter.namespace)?.iter().rfind(|thread| thread.id == id).cloned()
    }

    fn begin(&self, letter: Letter, reply: &Value) -> Option<()> {
        let short = |name| reply[name].as_str().filter(|id: &&str| id.len() <= LONGEST_ID).map(String::from);
        let thread = Thread { id: thread_id(letter)?, channel: short("channel")?, timestamp: short("ts")? };
        let mut all = self.0.lock();
        let threads = all.entry(letter.namespace.into()).or_default();
        threads.drain(..threads.len().saturating_sub(MOST_THREADS - 1));
        threads.push_back(thread);
        Some(())
    }
}

fn thread_id(letter: Letter) -> Option<[u8; 20]> {
    let key = letter.part["groupingKey"].as_str()?;
    Some(Sha1::digest([&letter.to.service, &letter.to.recipient, key].join("\0")).into())
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    let mut client = Client::read(fields)?;
    client.authorize("Bearer ", &fields.required("token")?, "token")?;
    Ok(Box::new(Slack {
        api: http::url(&fields.text_or("apiURL", "https://slack.com/api/")?, "apiURL")?,
        client,
        username: fields.text("username")?,
        icon: fields.text("icon")?,
        unfurls: !fields.flag("disableUnfurl")?,
    }))
}

type Form = Vec<(&'static str, String)>;

impl Slack {
    fn content(&self, letter: Letter) -> Result<Form, Failure> {
        let icon = letter.field_or("icon", &self.icon);
        let mut form = vec![
            ("text", letter.notification.message.clone()),
            ("username", letter.field_or("username", &self.username).into()),
            (if icon.starts_with(':') { "icon_emoji" } else { "icon_url" }, icon.into()),
        ];
        for name in ["attachments", "blocks"] {
            let items = letter.json_list(name)?;
            form.extend((!items.is_empty()).then(|| (name, Value::from(items).to_string())));
        }
        form.extend(
            ["unfurl_links", "unfurl_media"].map(|name| (name, if self.unfurls { "" } else { "false" }.into())),
        );
        form.retain(|(_, value)| !value.is_empty());
        Ok(form)
    }

    async fn call(&self, letter: Letter<'_>, method: &str, content: &Form, place: Form) -> Result<Value, Failure> {
        let body =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(content.iter().chain(&place)).finish();
        let (url, media_type) = (http::below(&self.api, method)?, Some("application/x-www-form-urlencoded"));
        let reply = self.client.send(letter, Method::POST, url, media_type, body).await?;
        match serde_json::from_str::<Value>(&reply).unwrap_or_default() {
            answer if answer["ok"] == true => Ok(answer),
            answer => {
                let error = answer["error"].as_str().unwrap_or(&reply);
                Err(Failure::permanent("Slack refused it").quoting(error).transient_if(PASSING_ERRORS.contains(&error)))
            }
        }
    }
}

impl Sender for Slack {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let (content, thread) = (self.content(letter)?, letter.threads.get(letter));
            let policy = letter.field_or("deliveryPolicy", "Post");
            // The update comes first, since it does no harm if a retry repeats it.
            if let (Some(Thread { channel, timestamp, .. }), "Update" | "PostAndUpdate") = (thread.clone(), policy) {
                let place = vec![("channel", channel), ("ts", timestamp), ("as_user", "true".into())];
                self.call(letter, "chat.update", &content, place).await?;
                if policy == "Update" {
                    return Ok(());
                }
            }
            let mut place = vec![("channel", letter.to.recipient.clone())];
            place.extend(thread.as_ref().map(|thread| ("thread_ts", thread.timestamp.clone())));
            place.extend((letter.field("notifyBroadcast") == "true").then(|| ("reply_broadcast", "true".into())));
            let reply = self.call(letter, "chat.postMessage", &content, place).await?;
            if thread.is_none() {
                letter.threads.begin(letter, &reply);
            }
            Ok(())
        })
    }

    fn check_recipient(&self, recipient: &str) -> Result<(), String> {
        if recipient.is_empty() { Err("the recipient is empty; name a channel".into()) } else { Ok(()) }
    }
}
