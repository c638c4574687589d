//! The commands that `doctor` suggests, quoted for a POSIX shell or, on Windows, for cmd and PowerShell.

use std::path::Path;

use itertools::Itertools;

use super::windows_shells;
use crate::doctor::{BrokenFile, EntryGroup, ServiceOptions};
use crate::model::Pid;
use crate::model::text::as_word;
use crate::os::IS_WINDOWS;
use crate::os::scheduled_task::ScheduledTask;
use crate::os::user_service::Manager;
use crate::report::style::{Style, is_unsafe};
use crate::report::{quoting, words};

/// The command that opens the file in an editor.
pub fn edit(file: &Path) -> String {
    if IS_WINDOWS {
        return windows_shells::edit(file);
    }
    format!("${{EDITOR:-vi}} {}", quoted_path(file))
}

/// The command that makes a broken file readable, or opens it in an editor.
pub fn mend_file(file: &BrokenFile) -> String {
    if file.needs_read_permission {
        format!("chmod u+r {}", quoted_path(&file.path))
    } else {
        edit(&file.path)
    }
}

pub fn make_executable(program: &Path) -> String {
    format!("chmod +x {}", quoted_path(program))
}

/// The command that tells a process to exit, and lets it save its work.
pub fn ask_to_exit(pid: Pid) -> String {
    if IS_WINDOWS { format!("taskkill /PID {pid}") } else { format!("kill {pid}") }
}

/// The command that puts this mcpreap's path into the entries.
pub fn wrap_again(entries: &EntryGroup, style: &Style) -> String {
    change_entries("mcpreap setup", entries, style)
}

/// The command that takes `wrap` out of the entries.
pub fn unwrap(entries: &EntryGroup, style: &Style) -> String {
    change_entries("mcpreap setup --undo", entries, style)
}

/// The `setup` command with a selection of these entries alone, since the user may have left others unwrapped on
/// purpose. If `setup` cannot change them, the command opens their file in an editor instead.
fn change_entries(setup: &str, entries: &EntryGroup, style: &Style) -> String {
    let Some(names) = &entries.setup_names else { return edit(&entries.file) };
    let servers = names.iter().map(|name| server_option(name, style)).join(" ");
    format!("{setup} --no-config --host-config {} {servers}", quoted_path(&entries.file))
}

/// A `--server` option that matches this name. A wildcard stands for each part that must not be printed.
fn server_option(name: &str, style: &Style) -> String {
    let is_unprintable =
        |character| is_unsafe(character) || (IS_WINDOWS && quoting::is_expanded_on_windows(character));
    let glob = style.glob_for(name).replace(is_unprintable, "?");
    let quote = |word: &String| if IS_WINDOWS { quoting::for_windows(word) } else { quoted(word.as_bytes()) };
    words::option("--server", glob).iter().map(quote).join(" ")
}

pub fn install_service(options: &ServiceOptions) -> String {
    let config = options.config.iter().map(|file| format!(" --config {}", quoted_path(file)));
    let hosts = options.host_configs.iter().map(|file| format!(" --host-config {}", quoted_path(file)));
    format!("mcpreap setup --service{}", config.chain(hosts).join(""))
}

/// The command that starts the installed service. Unlike `setup --service`, it keeps what the user has customised.
pub fn start_service() -> String {
    let name = crate::service::name(Manager::NATIVE);
    match Manager::NATIVE {
        Manager::Systemd => format!("systemctl --user enable --now {name}"),
        Manager::Launchd => format!(
            "launchctl kickstart gui/$(id -u)/{name} || \
             launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/{name}.plist"
        ),
        Manager::TaskScheduler => {
            format!(
                "schtasks /Run /TN {}",
                ScheduledTask::locate(name).map_or(name.to_owned(), |task| task.name)
            )
        }
    }
}

fn quoted_path(path: &Path) -> String {
    if IS_WINDOWS {
        return windows_shells::quoted_path(path);
    }
    // A relative path could start with a dash.
    quoted(as_word(&Path::new(".").join(path)))
}

/// Quotes one word for a POSIX shell. A word that is not UTF-8, or that a terminal would obey, is written with octal
/// escapes, as in `"$(printf 'a\012b')"`.
fn quoted(word: &[u8]) -> String {
    let printable = str::from_utf8(word).ok().filter(|text| !text.contains(is_unsafe));
    if let Some(quoted) = printable.and_then(|text| shlex::try_quote(text).ok()) {
        return quoted.into_owned();
    }
    let spelled = word.iter().map(|&byte| {
        let is_plain = byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
        if is_plain { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
    });
    format!("\"$(printf '{}')\"", spelled.collect::<String>())
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_any_word_back_as_it_was() {
        for word in [&b"/plain"[..], b"/it's $HOME `x` \"*\"", b"/a\nb\x1b[2J%s\\7", b"/caf\xe9"] {
            let text = quoted(word);
            assert!(!text.contains(is_unsafe), "{text}");
            let echoed = std::process::Command::new("sh").args(["-c", &format!("printf %s {text}")]).output();
            assert_eq!(echoed.unwrap().stdout, word);
        }
    }
}
