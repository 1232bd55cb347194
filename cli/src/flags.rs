//! Flags as Go programs spell them, so that scripts written for kubectl and Argo Rollouts keep working.

use std::ffi::OsString;
use std::time::Duration;

use clap::{ArgAction, Command};

/// Lets every switch of `command` and its subcommands take an optional value (`--watch=false`), and a repeated flag
/// override the earlier one.
pub fn go_style(command: Command) -> Command {
    command.args_override_self(true).mut_subcommands(go_style).mut_args(|arg| match arg.get_action() {
        ArgAction::SetTrue => {
            let arg = if arg.get_default_values().is_empty() {
                arg.default_value("false").hide_default_value(true)
            } else {
                arg
            };
            arg.action(ArgAction::Set)
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
                .value_name("BOOL")
                .value_parser(boolean)
        }
        _ => arg,
    })
}

/// The lines of examples of the subcommand that `args` name, or else those of its own subcommands.
pub fn examples(root: &Command, args: &[OsString]) -> Vec<String> {
    let named = args.iter().skip(1).fold(root, |command, word| command.find_subcommand(word).unwrap_or(command));
    let has_own = named.get_after_help().is_some() || std::ptr::eq(named, root);
    let verbs = if has_own { vec![named] } else { named.get_subcommands().collect() };
    let texts: Vec<_> = verbs.into_iter().filter_map(Command::get_after_help).map(ToString::to_string).collect();
    let examples = texts.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with("  serin "));
    let heading = (!texts.is_empty()).then_some("Examples:");
    heading.into_iter().chain(examples).map(Into::into).collect()
}

fn boolean(text: &str) -> Result<bool, &'static str> {
    serin_scaling::validation::boolean(text).ok_or("write true or false")
}

/// Parses `90s`, `1h30m`, `7d`, `1d12h` or `0`. A day is 24 hours.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parse = |text: &str| Duration::try_from(serin_crds::duration::parse(text).ok()?).ok();
    let parse_with_days = |days: &str, rest: &str| {
        let days = Duration::try_from_secs_f64(days.parse::<f64>().ok()? * 86_400.0).ok()?;
        parse(&format!("{}s{rest}", days.as_secs_f64()))
    };
    let parsed = text.split_once('d').map_or_else(|| parse(text), |(days, rest)| parse_with_days(days, rest));
    parsed.ok_or("write a duration in ms, s, m, h or d, such as 30s, 1h30m or 7d")
}

/// Like [`duration`], but a bare number counts seconds, as in kubectl's `--request-timeout`.
pub fn duration_or_seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse().map(Duration::from_secs).or_else(|_| duration(text))
}

/// To kubectl an empty value is an absent one.
pub fn given(value: &Option<String>) -> Option<String> {
    value.clone().filter(|value| !value.is_empty())
}

/// To kubectl and Argo's plugin, a limit of zero is none.
pub fn limit(duration: Duration) -> Duration {
    if duration.is_zero() { Duration::MAX } else { duration }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_a_unit_unless_zero() {
        assert_eq!(duration("1h30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(duration("1.5s"), Ok(Duration::from_millis(1500)));
        assert_eq!(["7d", "1d12h", "0.5d"].map(duration), [168, 36, 12].map(|hours| Ok(Duration::from_hours(hours))));
        assert_eq!(duration("0"), Ok(Duration::ZERO));
        assert_eq!(duration_or_seconds("60"), Ok(Duration::from_secs(60)));
        for bad in
            ["", "60", "-1s", "--1s", "d", "-1d", "1h1d", "1d1d", "1d5", "999999d", "soon", "99999999999999999999999h"]
        {
            assert!(duration(bad).is_err(), "{bad:?}");
        }
    }
}
