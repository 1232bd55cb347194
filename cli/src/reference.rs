//! Generates `docs/cli-reference.md` from the command line's own definition, and checks the examples in its help.

use std::fmt::Write;
use std::{env, fs};

use clap::{Arg, Command};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli-reference.md");
const UPDATE: &str = "SERIN_UPDATE_REFERENCE=1 cargo test --bin serin reference";

/// The commands that can be run, with the words that lead to each.
fn leaves(command: &Command, path: &str) -> Vec<(String, Command)> {
    let path = format!("{path} {}", command.get_name()).trim().to_owned();
    let children: Vec<_> =
        command.get_subcommands().filter(|it| it.get_name() != "help" && !it.is_hide_set()).collect();
    let own = (children.is_empty() || !command.is_subcommand_required_set()).then(|| (path.clone(), command.clone()));
    own.into_iter().chain(children.into_iter().flat_map(|child| leaves(child, &path))).collect()
}

fn examples(command: &Command) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    help.lines()
        .skip_while(|line| *line != "Examples:")
        .filter_map(|line| line.strip_prefix("  "))
        .map(Into::into)
        .collect()
}

fn row(arg: &Arg) -> String {
    let value = arg.get_value_names().and_then(|names| names.first()).map_or(arg.get_id().as_str(), |name| name);
    let flags =
        arg.get_short().map(|short| format!("-{short}")).into_iter().chain(arg.get_long().map(|it| format!("--{it}")));
    let shown_value = Some(value).filter(|value| *value != "BOOL").map(|value| format!(" {}", value.to_uppercase()));
    let name = flags.collect::<Vec<_>>().join(", ") + &shown_value.unwrap_or_default();
    let choices: Vec<_> =
        arg.get_possible_values().iter().filter(|it| !it.is_hide_set()).map(|it| it.get_name().to_owned()).collect();
    let defaults: Vec<_> = arg.get_default_values().iter().map(|it| it.to_string_lossy()).collect();
    let parts = [
        arg.get_help().map(ToString::to_string),
        (!choices.is_empty()).then(|| format!("One of `{}`", choices.join("`, `"))),
        (!defaults.is_empty() && !arg.is_hide_default_value_set())
            .then(|| format!("Default: `{}`", defaults.join(","))),
        arg.get_env().map(|variable| format!("Or `{}`", variable.display())),
    ];
    format!(
        "| `{}` | {} |\n",
        name.trim(),
        parts.into_iter().flatten().collect::<Vec<_>>().join(". ").replace('|', "\\|")
    )
}

fn table<'a>(args: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = args.filter(|arg| !arg.is_hide_set()).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn page() -> Result<String, std::fmt::Error> {
    let root = crate::command();
    let mut page = format!(
        "# CLI reference\n\n[The `serin` command](cli.md) explains the verbs. This page is generated from their help, by \
         `{UPDATE}`.\n\n## Flags of every command\n{}",
        table(root.get_arguments())
    );
    for (path, command) in leaves(&root, "") {
        let aliases: Vec<_> = command.get_visible_aliases().collect();
        let also = if aliases.is_empty() { String::new() } else { format!(" Also `{}`.", aliases.join("`, `")) };
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        writeln!(page, "\n## {path}\n\n{about}.{also}\n\n```sh\n{}\n```", examples(&command).join("\n"))?;
        page += &table(command.get_positionals().chain(command.get_arguments().filter(|arg| !arg.is_positional())));
    }
    Ok(page)
}

#[test]
fn the_page_is_current() {
    let page = page().unwrap();
    if env::var_os("SERIN_UPDATE_REFERENCE").is_some() {
        fs::write(FILE, &page).unwrap();
    }
    assert!(fs::read_to_string(FILE).unwrap() == page, "run `{UPDATE}`");
}

#[test]
fn every_command_has_help_for_each_argument_and_examples_that_parse() {
    let mut faults = Vec::new();
    for (path, command) in leaves(&crate::command(), "") {
        let unexplained = command.get_arguments().filter(|arg| arg.get_help().is_none() && !arg.is_hide_set());
        faults.extend(unexplained.map(|arg| format!("{path}: {} has no help", arg.get_id())));
        faults.extend(examples(&command).is_empty().then(|| format!("{path} has no example")));
        for example in examples(&command) {
            let call = example.split(['|', '>', '<', '(', ')']).find(|part| part.trim().starts_with("serin ")).unwrap();
            faults.extend(crate::parse(shlex::split(call).unwrap()).err().map(|error| format!("{example}: {error}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
