//! The files of `web/`, which are part of the binary.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "actions.js",
    "analysis.js",
    "api.js",
    "base.css",
    "dom.js",
    "fleet-list.js",
    "fleet-rows.js",
    "fleet.css",
    "fleet.js",
    "format.js",
    "icon.svg",
    "main.js",
    "marks.js",
    "messages.js",
    "plot.js",
    "progress.js",
    "revisions.js",
    "rollout.css",
    "rollout.js",
    "shell.js",
    "sign-in.js",
];

/// The one page. It names every module, so that the browser need not find them import by import.
pub fn page(root: &str, needs_token: bool) -> String {
    let modules = FILES.iter().filter(|(name, _)| name.ends_with(".js"));
    let links: String =
        modules.map(|(name, _)| format!(r#"<link rel="modulepreload" href="{root}assets/{name}">"#)).collect();
    include_str!("web/index.html")
        .replace("{{root}}", root)
        .replace("{{needsToken}}", &needs_token.to_string())
        .replace("<!-- modules -->", &links)
}

pub async fn file(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name).ok_or(StatusCode::NOT_FOUND)?;
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    Ok(([(CONTENT_TYPE, media_type)], *text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_import_is_embedded() {
        let imports: Vec<_> = FILES.iter().flat_map(|(_, text)| text.split("from \"./").skip(1)).collect();
        assert!(!imports.is_empty());
        for name in imports.iter().filter_map(|rest| rest.split('"').next()).filter(|name| *name != "types.js") {
            assert!(FILES.iter().any(|(known, _)| *known == name), "{name}");
        }
    }
}
