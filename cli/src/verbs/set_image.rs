//! `set image`.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::workload::{Workload, get_pod_template};
use crate::api::{Api, Object, retry_conflicts};

pub fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    // An empty image is most often an unset shell variable.
    let valid = |part: &str| !part.is_empty() && !part.contains(|c: char| c == '=' || c.is_whitespace());
    match text.split_once('=') {
        Some((container, image)) if valid(container) && valid(image) => Ok((container.into(), image.into())),
        _ => Err("write a container's name, '=' and an image, with no spaces, such as web=nginx:1.27"),
    }
}

/// Sets the image of `container`, or of every container if that is `*`.
pub async fn set_image(api: &Api, name: &str, container: &str, image: &str) -> Result<String> {
    retry_conflicts(|| async {
        let mut workload = Workload::of(api, name).await?;
        let described = format!("{} {:?}", workload.kind.name().to_lowercase(), workload.name);
        let pod = format!("{}/spec", workload.template_pointer());
        if !assign(workload.object.pointer_mut(&pod), container, image).context(described.clone())? {
            return Ok(format!("{described} image unchanged"));
        }
        api.replace(workload.kind, &workload.name, &workload.object).await?;
        Ok(format!("{described} image updated"))
    })
    .await
}

/// Each container's name and image.
pub async fn images(api: &Api, rollout: &Object) -> Result<Vec<[String; 2]>> {
    Ok(list_images(get_pod_template(api, rollout).await?))
}

/// The images of a pod template, for a message.
pub fn format_images(template: &Value) -> String {
    list_images(template.clone()).into_iter().map(|[_, image]| image).collect::<Vec<_>>().join(", ")
}

pub fn list_images(mut template: Value) -> Vec<[String; 2]> {
    let describe = |container: &mut Map<String, Value>| {
        ["name", "image"].map(|key| container.get(key).and_then(Value::as_str).unwrap_or_default().to_owned())
    };
    containers(template.get_mut("spec")).map(describe).collect()
}

fn containers(pod_spec: Option<&mut Value>) -> impl Iterator<Item = &mut Map<String, Value>> {
    let fields = pod_spec.and_then(Value::as_object_mut).into_iter().flatten();
    let lists =
        fields.filter(|(key, _)| ["initContainers", "containers", "ephemeralContainers"].contains(&key.as_str()));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(Value::as_object_mut)
}

/// Returns whether any image changed.
fn assign(pod_spec: Option<&mut Value>, wanted: &str, image: &str) -> Result<bool> {
    let (mut found, mut changed, mut others) = (false, false, Vec::new());
    for container in containers(pod_spec) {
        let name = container.get("name").and_then(Value::as_str).unwrap_or_default();
        if wanted == "*" || wanted == name {
            changed |= container.insert("image".into(), image.into()).is_none_or(|previous| previous != image);
            found = true;
        } else {
            others.push(name.to_owned());
        }
    }
    ensure!(found || !others.is_empty(), "its pod template has no containers; add one");
    ensure!(found, "unable to find container named {wanted:?}; choose one of {others:?}, or '*' for all");
    Ok(changed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn changes_only_the_named_images() {
        let pod = |init: &str, web: &str| {
            json!({
                "initContainers": [{"name": "init", "image": init}],
                "containers": [{"name": "web", "image": web, "novel": 1}, 7],
                "volumes": [{"name": "web"}],
            })
        };
        for (wanted, expected) in [("web", pod("a", "new")), ("init", pod("new", "b")), ("*", pod("new", "new"))] {
            let mut spec = pod("a", "b");
            assign(Some(&mut spec), wanted, "new").unwrap();
            assert_eq!(spec, expected);
        }
        assert!(assign(None, "*", "new").is_err());
    }

    #[test]
    fn an_assignment_has_both_sides() {
        assert_eq!(parse_assignment("*=a:1@sha256:f"), Ok(("*".into(), "a:1@sha256:f".into())));
        for bad in ["web", "web=", "=a", "web=a=b", "web=a:1\r"] {
            assert!(parse_assignment(bad).is_err(), "{bad:?}");
        }
    }
}
