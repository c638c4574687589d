//! What `protect` rules and `--exclude` keep `run` from ending.

use crate::run::{finish, job};
use crate::scene;
use crate::support::*;

#[test]
fn a_protect_rule_that_is_written_during_the_job_holds() {
    scene(|s| {
        let (protected, other) = (daemon("postgres"), daemon("redis-server"));
        let run = s.supervisor("run --all --grace 0.1", &job(&[&protected, &other], 0));
        let _ends = s.start(&run);
        s.file(".config/mcpreap/config.toml", "protect = [\"postgres\"]\n");
        assert_eq!(finish(s, &run), 0);
        s.assert_ended(&[&other]);
    });
}

#[test]
fn a_config_that_breaks_during_the_job_fails_it_only_if_something_would_be_ended() {
    scene(|s| {
        let left = daemon("postgres");
        for (children, status) in [(&[][..], 0), (&[&left], 125)] {
            s.file(".config/mcpreap/config.toml", "");
            let run = s.supervisor("run --all --grace 0.1", &job(children, 0));
            let _ends = s.start(&run);
            s.file(".config/mcpreap/config.toml", "protekt = [\"postgres\"]\n");
            assert_eq!(finish(s, &run), status);
        }
        s.assert_ended(&[]);
    });
}

#[test]
fn a_job_may_delete_the_config_and_its_rules_still_hold() {
    scene(|s| {
        let config = s.file("ci.toml", "protect = [\"postgres\"]\n");
        let (protected, other) = (daemon("postgres"), daemon("redis-server"));
        let run = s.supervisor("run --all --grace 0.1 --config ci.toml", &job(&[&protected, &other], 0));
        let _ends = s.start(&run);
        std::fs::remove_file(config).unwrap();
        assert_eq!(finish(s, &run), 0);
        s.assert_ended(&[&other]);
    });
}

#[test]
fn a_launcher_is_spared_with_the_program_to_which_it_would_pass_term() {
    scene(|s| {
        for (config, options) in [("protect = [\"indexer\"]", ""), ("", "--exclude indexer")] {
            s.file(".config/mcpreap/config.toml", config);
            let launcher = daemon("npm run worker").above(&[&process("indexer")]);
            let other = daemon("redis-server");
            let run =
                s.supervisor(&format!("run --all --grace 0.1 {options}"), &job(&[&launcher, &other], 0));
            let _ends = s.start(&run);
            assert_eq!(finish(s, &run), 0);
            s.assert_ended(&[&other]);
        }
    });
}

#[test]
fn a_protected_server_keeps_a_helper_that_the_keeper_has_adopted() {
    scene(|s| {
        s.file(".config/mcpreap/config.toml", "protect = [\"notes-mcp\"]\n");
        let helper = process("indexer");
        let starter = process("starter").above(&[&helper]);
        let (server, other) =
            (piped("notes-mcp").group(Group::Session).above(&[&starter]), daemon("redis-server"));
        let run = s.supervisor("run --all --grace 0.1", &job(&[&server, &other], 0));
        let _ends = s.start(&run);
        s.kill(&starter);
        assert_eq!(finish(s, &run), 0);
        s.assert_ended(&[&other]);
    });
}
