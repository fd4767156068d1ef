//! How `--help` is laid out. This changes what is shown, and never what is accepted.

use clap::{Command, CommandFactory};

use super::Cli;

/// The commands by task. `kurahi --help` lists them all, and `kurahi evidence --help` its own.
const TASKS: [(&str, &[&str]); 7] = [
    (
        "Record what an agent does",
        &["evidence hook", "evidence import", "evidence run", "evidence mcp", "evidence record"],
    ),
    (
        "Find out what happened",
        &[
            "evidence list",
            "evidence show",
            "evidence replay",
            "evidence view",
            "evidence diff",
            "evidence restore",
            "tui",
        ],
    ),
    (
        "Hand evidence to an auditor",
        &["evidence export", "evidence key", "audit checkpoint", "audit prove"],
    ),
    (
        "Check evidence",
        &[
            "evidence verify",
            "evidence report",
            "evidence confirm",
            "audit verify",
            "audit compare",
        ],
    ),
    ("Run it for a team", &["evidence serve", "evidence token", "evidence archive"]),
    (
        "Look after the state folder",
        &[
            "evidence backup",
            "evidence seal",
            "evidence prune",
            "evidence erase",
            "evidence hold",
            "evidence release",
            "audit tail",
            "audit recover",
        ],
    ),
    ("Set up your shell", &["completions"]),
];

const READS_ONE_JOB: [&str; 7] = [
    "evidence confirm",
    "evidence diff",
    "evidence replay",
    "evidence restore",
    "evidence show",
    "evidence view",
    "tui",
];
const READS_ARCHIVES: [&str; 4] =
    ["evidence archive", "evidence list", "evidence report", "evidence verify"];

/// Whether an option that many commands accept does anything for the one at `path`.
fn applies(option: &str, path: &str) -> bool {
    match option {
        "home" => !["audit compare", "completions", "evidence hook uninstall"].contains(&path),
        "json" => !["completions", "evidence mcp", "tui"].contains(&path),
        "instance_credentials" => READS_ONE_JOB.contains(&path) || READS_ARCHIVES.contains(&path),
        "removed_before" => !READS_ONE_JOB.contains(&path) && path != "evidence serve",
        _ => true,
    }
}

/// The whole command line, laid out for a reader.
pub(crate) fn command() -> Command {
    let mut root = Cli::command();
    // This hands the global options down to each command.
    root.build();
    lay_out(root, "")
}

fn lay_out(command: Command, path: &str) -> Command {
    let tasks = tasks_under(&command, path);
    let template = if tasks.is_empty() {
        "{about-with-newline}\n{usage-heading} {usage}{after-help}\n\n{all-args}".to_owned()
    } else {
        let style = command.get_styles().get_header();
        let options = format!("{style}Options:{style:#}\n{{options}}");
        format!(
            "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{tasks}{options}{{after-help}}"
        )
    };
    command
        .help_template(template)
        .mut_args(|option| match applies(option.get_id().as_str(), path) {
            true => option,
            false => option.hide(true),
        })
        .mut_subcommands(|inner| {
            let path = format!("{path} {}", inner.get_name());
            lay_out(inner, path.trim_start())
        })
}

/// A heading and a list for each task that has commands under the one at `path`.
fn tasks_under(command: &Command, path: &str) -> String {
    let prefix = if path.is_empty() { String::new() } else { format!("{path} ") };
    let entry = |(place, whole): (usize, &&'static str)| {
        let name = whole.strip_prefix(&prefix)?;
        let inner = name.split(' ').try_fold(command, Command::find_subcommand)?;
        Some(inner.clone().name(name).display_order(place))
    };
    let section = |(heading, commands): (&'static str, &[&'static str])| {
        let mut list = Command::new("")
            .subcommands(commands.iter().enumerate().filter_map(entry))
            .subcommand_help_heading(heading)
            .disable_help_flag(true)
            .disable_help_subcommand(true)
            .help_template("{all-args}");
        list.has_subcommands().then(|| format!("{}\n", list.render_help().ansi()))
    };
    TASKS.into_iter().filter_map(section).collect()
}
