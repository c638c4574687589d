//! The service as a scheduled task of Windows.
//!
//! The service runs `watch --sweep`. `setup --service` registers the XML that is made here, and `doctor` reads the
//! command back to check it. The task's command line is `conhost.exe --headless MCPREAP run-service FOLDER watch ...`:
//! conhost gives mcpreap a console without a window, and `run-service` is the runner, which keeps its log in `FOLDER`.

use std::path::Path;

use anyhow::{Result, ensure};
use bstr::BString;
use itertools::Itertools;

use super::command::{ServiceCommand, plain_text};
use super::xml::{between, escaped, unescaped};
use crate::model::command_line;
use crate::model::text::readable;

pub const NAME: &str = "mcpreap-watch";
/// The first argument of the runner. It is not among mcpreap's commands, since only the task gives it.
pub const RUNNER: &str = "run-service";
const HEADLESS: &str = "--headless";
const TEMPLATE: &str = include_str!("../../packaging/mcpreap-watch.xml");

/// Returns the task of the user with this SID: the template, without its comments and with its placeholders filled in.
pub fn text(command: &ServiceCommand, user: &str, folder: &Path) -> Result<String> {
    let mut words = command.words()?;
    words.splice(1..1, [RUNNER, plain_text(folder)?]);
    for word in &words {
        // Task Scheduler replaces `%NAME%` and `$(NAME)`, and has no way to escape them.
        ensure!(
            !word.contains('%') && !word.contains("$("),
            "{word}: a scheduled task cannot be given a path with % or $( in it"
        );
    }
    let words = [HEADLESS].into_iter().chain(words).map(BString::from).collect_vec();
    let arguments = readable(command_line::join_arguments(&words));
    let xml = TEMPLATE.lines().filter(|line| !line.trim_start().starts_with("<!--")).join("\r\n");
    Ok(xml.replace("{user}", &escaped(user)).replace("{arguments}", &escaped(&arguments)))
}

/// Whether the task has the description that `setup` writes.
pub fn is_written_by_setup(text: &str) -> bool {
    let description = |text| between(text, "<Description>", "</Description>");
    description(text) == description(TEMPLATE)
}

/// Reads the command back from a task. `None` unless `setup` could have written it.
pub fn command_in(text: &str) -> Option<ServiceCommand> {
    let line = unescaped(between(text, "<Arguments>", "</Arguments>")?);
    let words = command_line::split_arguments(line.as_bytes()).iter().map(readable).collect_vec();
    let [headless, program, runner, _folder, args @ ..] = words.as_slice() else { return None };
    if headless != HEADLESS || runner != RUNNER {
        return None;
    }
    ServiceCommand::from_words(&[std::slice::from_ref(program), args].concat(), None)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with_config(path: &str) -> ServiceCommand {
        let program = r"C:\Program Files\mcpreap.exe".into();
        ServiceCommand { program, config: Some(path.into()), ..ServiceCommand::default() }
    }

    fn task(command: &ServiceCommand) -> Result<String> {
        text(command, "S-1-5-21-1-2-3-1001", Path::new(r"C:\logs"))
    }

    #[test]
    fn the_command_line_is_quoted_for_windows_and_escaped_for_xml() {
        let text = task(&with_config(r"C:\R&D {user}\a.toml")).unwrap();
        let arguments = r#"--headless "C:\Program Files\mcpreap.exe" run-service C:\logs watch --sweep --config "C:\R&amp;D &#123;user}\a.toml""#;
        assert_eq!(between(&text, "<Arguments>", "</Arguments>"), Some(arguments));
        assert_eq!(text.matches("<UserId>S-1-5-21-1-2-3-1001</UserId>").count(), 2);
        assert!(is_written_by_setup(&text) && !is_written_by_setup(&text.replace("Written by", "After")));
    }

    #[test]
    fn a_path_that_task_scheduler_would_change_is_refused() {
        for path in [r"C:\%TEMP%\a.toml", r"C:\$(Arg0)\a.toml"] {
            assert!(task(&with_config(path)).unwrap_err().to_string().starts_with(path));
        }
    }

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(200))]

        #[test]
        fn any_path_is_read_back_as_it_was_written(path in r"C:([ '\\$&<>;^é]|&lt;|\{arguments\}){0,8}") {
            let command = with_config(&path);
            prop_assert_eq!(command_in(&task(&command).unwrap()), Some(command));
        }
    }
}
