//! The user service: the configs that it gets, the files of the released version, and what `doctor` says of it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::doctor::{mend, problems};
use crate::scene_with;
use crate::support::isolation::Isolation::Namespace;
use crate::support::*;

const UNIT: &str = ".config/systemd/user/mcpreap-watch.service";
const USUAL_CONFIG: &str = ".config/mcpreap/config.toml";
const PROTECT: &str = "protect = [\"kept-mcp\"]\n";
const RELEASED_UNIT: &str = include_str!("../released/service-1.service");
const RELEASED_PACKAGED_UNIT: &str = include_str!("../released/service-1-packaged.service");

/// The unit runs from `restart` to `disable`.
const SYSTEMCTL: &str = r#"#!/bin/sh
case $2 in
    restart | enable) touch "$HOME/running" ;;
    disable) rm -f "$HOME/running" ;;
    is-active) [ -e "$HOME/running" ] ;;
esac
"#;

/// Gives the scene its own `systemctl`, which `Stage::with_tools` puts first on PATH.
fn add_systemctl(s: &Stage) {
    let path = s.file("bin/systemctl", SYSTEMCTL);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The words after the program in the unit's command, as systemd would pass them.
fn arguments(unit: PathBuf) -> Vec<String> {
    let text = fs::read_to_string(unit).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    words(line).iter().skip(1).map(|word| word.replace("%%", "%").replace("$$", "$")).collect()
}

fn watch_with(options: &[&str]) -> Vec<String> {
    ["watch", "--sweep"].iter().chain(options).map(|&word| word.to_owned()).collect()
}

#[test]
fn a_service_in_a_build_folder_gets_a_warning() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        s.with_tools("mcpreap setup --service --yes").exited(0).says("is in a build folder");
        fs::copy(MCPREAP, s.home.join("bin/mcpreap")).unwrap();
        s.with_tools("bin/mcpreap setup --service --yes").exited(0).never_says("build folder");
    });
}

#[test]
fn the_services_command_spares_what_a_named_config_protects() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        let name = r#"odd "dir"/100% $HOME\x.toml"#;
        let (file, quoted) = (s.file(name, PROTECT), shlex::try_quote(name).unwrap());
        for line in [
            format!("mcpreap setup --service --yes --config {quoted}"),
            format!("MCPREAP_CONFIG={quoted} mcpreap setup --service --yes"),
        ] {
            s.with_tools(&line).exited(0).says(&format!("It reads {}", file.display()));
            assert_eq!(arguments(s.home.join(UNIT)), watch_with(&["--config", file.to_str().unwrap()]));
        }

        let (kept, leaked) = (piped("kept-mcp"), piped("leaked-mcp"));
        s.orphan(&[&kept, &leaked]);
        let mut command = s.command("");
        command.args(arguments(s.home.join(UNIT))).args(["--interval", "100ms"]).current_dir("/");
        let watch = command.spawn().unwrap();
        s.await_death(&leaked);
        signal(watch.id().cast_signed(), nix::sys::signal::Signal::SIGTERM);
        assert!(watch.wait_with_output().unwrap().status.success());
        s.assert_ended(&[]);
    });
}

#[test]
fn the_service_gets_the_config_folder_and_the_hosts_files() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        let (install, unit) = (
            "XDG_CONFIG_HOME=$HOME/xdg mcpreap setup --service --yes",
            s.home.join("xdg/systemd/user/mcpreap-watch.service"),
        );
        // A file that is not there is not named, since the service would wait for it.
        s.with_tools(install).exited(0);
        assert_eq!(arguments(unit.clone()), watch_with(&[]));
        let variable = format!("\nEnvironment=\"XDG_CONFIG_HOME={}/xdg\"\n", s.home.display());
        assert!(fs::read_to_string(&unit).unwrap().contains(&variable));

        let (own, hosts) = (s.file("xdg/mcpreap/config.toml", PROTECT), s.file("mcp.json", "{}"));
        s.with_tools("XDG_CONFIG_HOME=$HOME/xdg mcpreap doctor").exited(0).says("It is running, and reads");
        s.with_tools(&format!("{install} --host-config mcp.json")).exited(0);
        let options = ["--config", own.to_str().unwrap(), "--host-config", hosts.to_str().unwrap()];
        assert_eq!(arguments(unit), watch_with(&options));
    });
}

#[test]
fn no_option_costs_the_service_its_protect_rules_in_silence() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        s.file(USUAL_CONFIG, PROTECT);
        s.with_tools("mcpreap setup --service --yes --no-config")
            .exited(0)
            .says("--no-config does not apply");
        assert_eq!(arguments(s.home.join(UNIT)), watch_with(&[]));

        s.file("own.toml", PROTECT);
        // The copy in the build folder would warn of that.
        fs::copy(MCPREAP, s.home.join("bin/mcpreap")).unwrap();
        s.with_tools("bin/mcpreap setup --service --yes --config own.toml").exited(0).never_says("warning");
        s.with_tools("bin/mcpreap setup --service --yes --config own.toml").exited(0).never_says("warning");
        s.with_tools("mcpreap setup --service --dry-run").says("own.toml, and its replacement will not");
    });
}

#[test]
fn a_config_that_the_service_cannot_use_stops_the_install_and_never_the_undo() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        s.file("broken.toml", "protect = [");
        s.file("two\nlines.toml", PROTECT);
        for (file, why) in [
            ("broken.toml", "broken.toml:1"),
            ("gone.toml", "no such file"),
            ("'two\nlines.toml'", "control character"),
        ] {
            s.with_tools(&format!("mcpreap setup --service --yes --config {file}")).exited(2).says(why);
            assert!(!s.home.join(UNIT).exists());
        }
        for undo in ["MCPREAP_CONFIG=gone.toml mcpreap", "mcpreap --config broken.toml", "mcpreap"] {
            s.file(USUAL_CONFIG, "");
            s.with_tools("mcpreap setup --service --yes").exited(0);
            s.file(USUAL_CONFIG, "protect = [");
            s.with_tools(&format!("{undo} setup --undo --service --yes")).exited(0);
            assert!(!s.home.join(UNIT).exists() && !s.home.join("running").exists());
        }
    });
}

#[test]
fn the_released_units_are_replaced_and_removed() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        let own = s.file("own.toml", PROTECT);
        for released in [RELEASED_UNIT, RELEASED_PACKAGED_UNIT] {
            s.file(UNIT, released);
            s.with_tools("mcpreap setup --service --yes --config own.toml").exited(0);
            assert_eq!(arguments(s.home.join(UNIT)), watch_with(&["--config", own.to_str().unwrap()]));
            s.file(UNIT, released);
            s.with_tools("mcpreap setup --undo --service --yes").exited(0).says("Stopped and removed");
            assert!(!s.home.join(UNIT).exists());
        }
    });
}

#[test]
fn doctor_mends_a_service_and_keeps_its_config() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        let own = s.file("my own.toml", PROTECT);
        let with_config = watch_with(&["--config", own.to_str().unwrap()]);
        s.file(UNIT, RELEASED_UNIT);
        s.file("running", "");
        let found = problems(s, "--config 'my own.toml'");
        assert!(found[0].0.contains("/home/you/.cargo/bin/mcpreap is gone"), "{found:?}");
        assert!(found[1].0.contains("can end what that file protects") && found.len() == 2, "{found:?}");
        mend(s, "--config 'my own.toml'");
        assert_eq!(arguments(s.home.join(UNIT)), with_config);

        fs::remove_file(s.home.join("running")).unwrap();
        assert!(problems(s, "")[0].0.contains("not running"));
        mend(s, "");
        assert_eq!(arguments(s.home.join(UNIT)), with_config);

        fs::write(&own, "protect = [").unwrap();
        assert!(problems(s, "")[0].0.contains("The service reads this file"));
        fs::remove_file(&own).unwrap();
        assert!(problems(s, "")[0].0.contains("my own.toml, which is gone"));
        mend(s, "");
    });
}

#[test]
fn doctor_accepts_another_config_only_if_it_protects_as_much() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        s.file("own.toml", PROTECT);
        s.with_tools("mcpreap setup --service --yes --config own.toml").exited(0);
        s.file(USUAL_CONFIG, PROTECT);
        s.with_tools("mcpreap doctor").exited(0).says("It reads another config");
        s.file(USUAL_CONFIG, "protect = [\"other\"]");
        assert!(problems(s, "")[0].0.contains("can end what that file protects"));
        mend(s, "");
    });
}

#[test]
fn doctor_does_not_judge_what_it_cannot_see_of_a_service() {
    scene_with(Namespace, |s| {
        add_systemctl(s);
        s.with_tools("mcpreap setup --service --yes").exited(0);
        s.shell(&format!("PATH=/nowhere {MCPREAP} doctor")).exited(0).says("no service manager answers");

        s.file("own.toml", PROTECT);
        s.file(&format!("{UNIT}.d/override.conf"), "[Service]\nEnvironment=MCPREAP_CONFIG=%h/own.toml\n");
        s.with_tools("mcpreap doctor --config own.toml").exited(0).says("were not checked");
        fs::remove_file(s.home.join("running")).unwrap();
        assert!(problems(s, "")[0].1.starts_with("systemctl --user"));
    });
}
