//! The service's file, in the format of each service manager.
//!
//! The user service is the background job that runs `watch --sweep`. `setup --service` writes its file,
//! and replaces or removes only a file that it recognises as its own. `doctor` reads the command back to check it.

use std::path::Path;

use anyhow::{Context, Result};

use super::command::ServiceCommand;
use super::{launchd, systemd, task_scheduler};
use crate::os::scheduled_task::ScheduledTask;
use crate::os::user_service::Manager;
use crate::os::users;

/// The name by which the manager knows the service.
pub fn name(manager: Manager) -> &'static str {
    match manager {
        Manager::Systemd => systemd::NAME,
        Manager::Launchd => launchd::NAME,
        Manager::TaskScheduler => task_scheduler::NAME,
    }
}

/// Returns the text of the unit, agent or task that runs this command.
pub fn file_text(manager: Manager, command: &ServiceCommand) -> Result<String> {
    match manager {
        Manager::Systemd => systemd::text(command),
        Manager::Launchd => {
            let home = users::own_home().context("there is no home folder")?;
            launchd::text(command, &home.join("Library/Logs/mcpreap.log"))
        }
        Manager::TaskScheduler => {
            let task = ScheduledTask::locate(task_scheduler::NAME)?;
            task_scheduler::text(command, &task.user, &task.folder.path)
        }
    }
}

/// Whether `setup` may replace and remove a file with this text.
pub fn is_written_by_setup(manager: Manager, text: &str) -> bool {
    match manager {
        Manager::Systemd => systemd::is_written_by_setup(text),
        Manager::Launchd => launchd::is_written_by_setup(text),
        Manager::TaskScheduler => task_scheduler::is_written_by_setup(text),
    }
}

/// The command in a file's text. `None` unless `setup` could have written that command and its variables.
pub fn command_in(manager: Manager, text: &str) -> Option<ServiceCommand> {
    match manager {
        Manager::Systemd => systemd::command_in(text),
        Manager::Launchd => launchd::command_in(text),
        Manager::TaskScheduler => task_scheduler::command_in(text),
    }
}

/// Whether a systemd drop-in changes the command or the environment that `file` gives. Other managers have no drop-ins.
pub fn is_overridden(manager: Manager, file: &Path) -> bool {
    manager == Manager::Systemd && systemd::is_overridden(file)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const RELEASED_UNIT: &str = include_str!("../../tests/released/service-1.service");
    const RELEASED_AGENT: &str = include_str!("../../tests/released/service-1.plist");

    fn plain(program: &str) -> ServiceCommand {
        ServiceCommand { program: program.into(), ..ServiceCommand::default() }
    }

    #[test]
    fn the_released_files_are_recognised_and_read() {
        for (manager, text, program) in [
            (Manager::Systemd, RELEASED_UNIT, "/home/you/.cargo/bin/mcpreap"),
            (Manager::Launchd, RELEASED_AGENT, "/Users/you/.cargo/bin/mcpreap"),
        ] {
            assert!(is_written_by_setup(manager, text));
            assert!(!is_written_by_setup(manager, &text.replace("Written by", "After")));
            assert_eq!(command_in(manager, text), Some(plain(program)));
        }
    }

    #[test]
    fn an_agent_with_no_options_is_the_released_one() {
        let log = Path::new("/Users/you/Library/Logs/mcpreap.log");
        assert_eq!(launchd::text(&plain("/Users/you/.cargo/bin/mcpreap"), log).unwrap(), RELEASED_AGENT);
    }

    #[test]
    fn each_format_escapes_what_it_would_interpret() {
        let path = r#"/a "b"\%h$X/R&D<{log}>"#;
        let command =
            ServiceCommand { config: Some(path.into()), config_folder: Some(path.into()), ..plain("/m") };
        let unit = systemd::text(&command).unwrap();
        assert!(unit.contains(r#"ExecStart="/m" watch --sweep --config "/a \"b\"\\%%h$$X/R&D<{log}>""#));
        assert!(unit.contains(r#"Environment="XDG_CONFIG_HOME=/a \"b\"\\%%h$X/R&D<{log}>""#));
        let agent = launchd::text(&command, Path::new("/log")).unwrap();
        let element = r#"<string>/a "b"\%h$X/R&amp;D&lt;&#123;log}&gt;</string>"#;
        assert!(agent.contains(&format!("<string>--config</string>\n    {element}\n  </array>")));
        assert!(agent.contains(&format!("<key>XDG_CONFIG_HOME</key>\n    {element}\n  </dict>")));
    }

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(200))]

        #[test]
        fn any_path_is_read_back_as_it_was_written(path in r#"/([ "'\\%$&<>;#é]|&lt;|\{log\}|</array>){0,8}"#) {
            let command = ServiceCommand {
                config: Some(path.clone().into()),
                host_configs: vec![path.clone().into(), "/other".into()],
                config_folder: Some(path.into()),
                ..plain("/opt/my 100%/mcpreap")
            };
            for manager in [Manager::Systemd, Manager::Launchd] {
                let text = file_text(manager, &command).unwrap();
                prop_assert!(is_written_by_setup(manager, &text));
                prop_assert_eq!(command_in(manager, &text), Some(command.clone()));
            }
        }
    }
}
