//! An image's name, from which the API server defaults the pull policy.

/// Whether an image is tagged `latest`, or has neither tag nor digest. A malformed name is neither.
pub(super) fn is_latest(image: &str) -> bool {
    let (name, pinned) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let name = match name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, "latest")) => name,
        None if !pinned => name,
        _ => return false,
    };
    let is_host = |first: &str| first.chars().all(|c| c.is_ascii_alphanumeric() || ".:-[]".contains(c));
    let path =
        name.split_once('/').filter(|(first, _)| !first.is_empty() && is_host(first)).map_or(name, |(_, path)| path);
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    path.split('/').all(|part| {
        let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|c| c == b'-');
        part.starts_with(plain) && part.ends_with(plain) && part.split(plain).all(is_separator)
    })
}
