//! The `man` command: makes man pages from the clap definitions and the prose in `manual` and `config_manual`.
//!
//! clap_mangen would leave out aliases such as `--profile`, and has no sections for statuses, files or examples.

use anyhow::{Context, Result};
use clap::{Arg, Command};
use roff::{Inline, Roff, bold, italic, roman};

use super::args::ManArgs;
use super::parse::definition;
use super::reply::Reply;
use super::{config_manual, manual};
use crate::model::Exit;
use crate::report::layout::{fold, paragraph};

/// The date on every page: that of the last change in meaning, so that generating a page twice gives the same bytes.
const DATE: &str = "2026-12-29";
/// The width at which the roff source is wrapped.
const SOURCE_WIDTH: usize = 70;

struct ManPage {
    /// The argument with which `mcpreap man` prints the page.
    topic: String,
    file: String,
    /// The page in roff.
    source: String,
}

pub fn run(args: &ManArgs) -> Result<Reply> {
    let Some(folder) = &args.dir else {
        let topic = args.page.as_deref().unwrap_or("mcpreap");
        let page = pages().into_iter().find(|page| page.topic == topic);
        return Ok(page.with_context(|| format!("there is no man page for '{topic}'"))?.source.into());
    };
    let write = |page: &ManPage| std::fs::write(folder.join(&page.file), &page.source);
    let written = std::fs::create_dir_all(folder).and_then(|()| pages().iter().try_for_each(write));
    written.with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Exit::Done.into())
}

/// Returns every page: mcpreap(1), one for each command, and mcpreap.toml(5).
fn pages() -> Vec<ManPage> {
    let mut root = definition();
    root.build();
    let commands = std::iter::once(&root).chain(root.get_subcommands());
    let documented =
        commands.filter_map(|command| Some(command_page(command, manual::page(command.get_name())?)));
    documented.chain([config_page()]).collect()
}

/// A man page that is being written.
struct Writer(Roff);

impl Writer {
    fn new(title: &str, section: &str, summary: &str) -> Self {
        let mut page = Self(Roff::new());
        page.0.control(
            "TH",
            [&title.to_uppercase(), section, DATE, concat!("mcpreap ", env!("CARGO_PKG_VERSION"))],
        );
        page.section("NAME");
        page.0.text([roman(format!("{title} - {summary}"))]);
        page
    }

    fn section(&mut self, heading: &str) {
        self.0.control("SH", [heading]);
    }

    fn prose(&mut self, text: &str) {
        for line in paragraph("", "", text, SOURCE_WIDTH).lines() {
            self.0.text([roman(line)]);
        }
    }

    fn paragraphs(&mut self, heading: &str, paragraphs: &[&str]) {
        self.section(heading);
        for (index, text) in paragraphs.iter().enumerate() {
            if index > 0 {
                self.0.control("PP", []);
            }
            self.prose(text);
        }
    }

    /// Adds a term with its indented explanation.
    fn item(&mut self, term: Vec<Inline>, text: &str) {
        self.0.control("TP", []).text(term);
        self.prose(text);
    }

    fn items(&mut self, heading: &str, items: &[(&str, &str)]) {
        self.section(heading);
        for (term, text) in items {
            self.item(vec![bold(*term)], text);
        }
    }

    /// Adds the sections with which every page closes.
    fn finish(mut self, topic: &str, file: String, examples: &[(&str, &str)], see_also: &str) -> ManPage {
        self.items("ENVIRONMENT", manual::ENVIRONMENT);
        self.items("FILES", manual::FILES);
        self.section("EXAMPLES");
        for (purpose, line) in examples {
            self.0.control("TP", []).text([roman(format!("{purpose}:"))]).text([bold(*line)]);
        }
        self.paragraphs("SEE ALSO", &[see_also]);
        // `render` would escape apostrophes too, but puts a line before the title, which mandoc warns about.
        ManPage { topic: topic.to_owned(), file, source: self.0.to_roff().replace('\'', "\\(aq") }
    }
}

/// Returns the page of one command, or of mcpreap itself.
fn command_page(command: &Command, prose: &manual::Page) -> ManPage {
    let topic = command.get_name();
    let title = if command.has_subcommands() { topic.to_owned() } else { format!("mcpreap-{topic}") };
    let about = |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut page = Writer::new(&title, "1", &about(command));
    page.section("SYNOPSIS");
    page.0.text([bold(command.clone().render_usage().to_string().trim_start_matches("Usage: "))]);
    page.paragraphs("DESCRIPTION", prose.description);
    if command.has_subcommands() {
        page.section("COMMANDS");
        for subcommand in
            command.get_subcommands().filter(|subcommand| manual::page(subcommand.get_name()).is_some())
        {
            page.item(
                vec![bold(format!("mcpreap-{}", subcommand.get_name())), roman("(1)")],
                &about(subcommand),
            );
        }
    }
    for args in fold(command.get_arguments(), |arg| arg.get_help_heading()) {
        match args[0].get_help_heading() {
            Some(heading) => page.section(&format!("{} OPTIONS", heading.to_uppercase())),
            None => page.section("OPTIONS"),
        }
        for arg in args {
            page.item(term(arg), &explanation(arg));
        }
    }
    page.items("EXIT STATUS", prose.statuses);
    let see_also = if command.has_subcommands() { "mcpreap.toml(5)" } else { "mcpreap(1), mcpreap.toml(5)" };
    page.finish(topic, format!("{title}.1"), prose.examples, see_also)
}

/// Returns an argument's spellings and the name of its value, such as `-s, --server NAME`.
fn term(arg: &Arg) -> Vec<Inline> {
    let short = arg.get_short().map(|short| format!("-{short}"));
    let longs = arg
        .get_long()
        .into_iter()
        .chain(arg.get_all_aliases().into_iter().flatten())
        .map(|long| format!("--{long}"));
    let flags = short.into_iter().chain(longs).collect::<Vec<_>>().join(", ");
    if !arg.get_action().takes_values() {
        return vec![bold(flags)];
    }
    let Some([value, ..]) = arg.get_value_names() else { return vec![bold(flags)] };
    if flags.is_empty() {
        return vec![italic(value.as_str())];
    }
    vec![bold(flags), roman(" "), italic(value.as_str())]
}

/// Returns an argument's help, with its possible values and its default.
fn explanation(arg: &Arg) -> String {
    let mut text = arg.get_help().map(ToString::to_string).unwrap_or_default();
    if arg.get_action().takes_values() {
        let choices: Vec<String> =
            arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        if !choices.is_empty() && !arg.is_hide_possible_values_set() {
            text += &format!(": {}", choices.join(", "));
        }
        text.extend(
            arg.get_default_values().iter().map(|value| format!(" [default: {}]", value.to_string_lossy())),
        );
    }
    text
}

fn config_page() -> ManPage {
    let mut page = Writer::new("mcpreap.toml", "5", "The config file of mcpreap");
    page.paragraphs("DESCRIPTION", config_manual::DESCRIPTION);
    for (heading, keys) in config_manual::SECTIONS {
        page.items(heading, keys);
    }
    page.items(
        "EXIT STATUS",
        &[("2", "Any command's status when the file is broken. For wrap and run it is 125.")],
    );
    page.finish("config", "mcpreap.toml.5".to_owned(), config_manual::EXAMPLES, "mcpreap(1)")
}
