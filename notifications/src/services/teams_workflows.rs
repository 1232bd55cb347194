//! Microsoft Teams' workflows, which succeed its connectors and take an Adaptive Card.

use serde_json::{Value, json};

use super::{Letter, Section, teams, without_empty};
use crate::Failure;

const FIELDS: &[&str] =
    &["adaptiveCard", "template", "title", "summary", "text", "themeColor", "facts", "sections", "potentialAction"];
pub const SECTION: Section = Section::new("teams-workflows", FIELDS, |fields| teams::read(fields, message));

fn message(letter: Letter) -> Result<String, Failure> {
    let card = match (letter.json("adaptiveCard")?, letter.part["template"].as_str()) {
        (Value::Null, Some(whole)) => return Ok(whole.into()),
        (Value::Null, None) => adaptive_card(letter)?,
        (card, _) => card,
    };
    let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
    Ok(json!({"type": "message", "attachments": [attachment]}).to_string())
}

/// From the fields of a MessageCard.
fn adaptive_card(letter: Letter) -> Result<Value, Failure> {
    let (title, color) = (letter.field("title"), letter.field("themeColor"));
    let blocks = [
        json!({"type": "TextBlock", "text": title, "wrap": true, "size": "Large", "weight": "Bolder", "color": color}),
        json!({"type": "TextBlock", "text": letter.field_or("text", &letter.notification.message), "wrap": true}),
    ];
    let mut body: Vec<_> = blocks.into_iter().filter(|block| block["text"] != "").map(without_empty).collect();
    let sections = letter.json_list("sections")?.into_iter().map(|section| section["facts"].clone());
    body.extend([letter.json("facts")?].into_iter().chain(sections).filter_map(|facts| fact_set(facts.as_array()?)));
    let link = |action: &Value| {
        let url = action["targets"][0]["uri"].as_str()?;
        Some(json!({"type": "Action.OpenUrl", "title": action["name"], "url": url}))
    };
    let actions: Vec<_> = letter.json_list("potentialAction")?.iter().filter_map(link).collect();
    Ok(without_empty(json!({"type": "AdaptiveCard", "version": "1.4", "body": body, "actions": actions})))
}

fn fact_set(facts: &[Value]) -> Option<Value> {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let facts: Vec<_> = facts.iter().map(|it| json!({"title": it["name"], "value": as_text(&it["value"])})).collect();
    (!facts.is_empty()).then(|| json!({"type": "FactSet", "facts": facts}))
}
