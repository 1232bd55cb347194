//! Finds the name that a misspelt one was meant to be.

/// The nearest of `known`, if a slip of the hand explains the difference. Case, `-` and `_` do not count.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let given = plain(given);
    let most_slips = (given.len() / 4).clamp(1, 3);
    let slips = |name: &'a str| {
        let known = Some(plain(name)).filter(|known| known.len().abs_diff(given.len()) <= most_slips)?;
        Some((strsim::osa_distance(&given, &known), name)).filter(|(slips, _)| *slips <= most_slips)
    };
    known.into_iter().filter_map(slips).min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn slips_are_mended_and_other_words_left_alone() {
        let nearest = |given| super::nearest(given, ["setWeight", "pause", "hostname", "env"]);
        for given in ["setWieght", "setweight", "set_weight", "SetWeights"] {
            assert_eq!(nearest(given), Some("setWeight"), "{given}");
        }
        assert_eq!(["evn", "hostnameOverride", "wait", ""].map(nearest), [Some("env"), None, None, None]);
    }
}
