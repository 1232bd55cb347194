//! Links between pages, and to the tree.

use std::collections::HashMap;
use std::path::PathBuf;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::Page;

fn links(page: &Page) -> Vec<String> {
    let links = page.events().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    links.filter(|link| !link.starts_with("https://")).collect()
}

/// As GitHub makes them from headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), None);
    for event in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
            Event::Text(text) | Event::Code(text) => heading = heading.map(|start| start + &text),
            Event::End(TagEnd::Heading(_)) => anchors.extend(heading.take()),
            _ => {}
        }
    }
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    anchors.iter().map(|heading| heading.to_lowercase().replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn each_leads_to_a_file_and_a_heading() {
    let pages = Page::all();
    let anchors: HashMap<PathBuf, _> =
        pages.iter().map(|it| (it.path().canonicalize().unwrap(), anchors(it))).collect();
    let mut broken = Vec::new();
    for page in &pages {
        for link in links(page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.path() } else { page.path().with_file_name(file) };
            let has_anchor = |target| anchor.is_empty() || anchors[&target].iter().any(|it| it == anchor);
            if !target.canonicalize().is_ok_and(has_anchor) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let linked = links(&Page::read("README.md"));
    let names = Page::all().into_iter().map(|page| page.name);
    let missing: Vec<_> = names.filter(|name| !name.ends_with("README.md") && !linked.contains(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
