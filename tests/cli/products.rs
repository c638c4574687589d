//! The habits of particular servers and engines that need real sockets or programs.

use std::os::unix::fs::symlink;

use crate::engine::remote_leak;
use crate::scene;
use crate::support::*;

#[test]
fn playwrights_browser_socket_explains_nothing_but_itself() {
    scene(|s| {
        let socket = |name: &str| {
            let folder = s.file("pw-1/browser/.keep", "").with_file_name("");
            Habit::ListensAt(folder.join(format!("browser-{name}.sock")))
        };
        let playwright =
            |args: &[&str], name| s.npx("@playwright/mcp", "playwright-mcp", args).whose_leaf(socket(name));
        let leak = playwright(&[], "a");
        let on_a_port = playwright(&[], "b").whose_leaf(Habit::Listens);
        let over_http = playwright(&["--port", "8931"], "c");
        let in_use = playwright(&[], "d");
        let other_server = piped("notes-mcp").habit(socket("e"));
        s.orphan(&[&leak, &on_a_port, &over_http, &in_use, &other_server]);
        s.start(&daemon("viewer").habit(Habit::ConnectsTo(s.home.join("pw-1/browser/browser-d.sock"))));

        let states =
            [&on_a_port, &over_http, &in_use, &other_server].map(|server| s.row(server)["state"].take());
        assert_eq!(states, ["suspect", "service", "service", "suspect"]);
        s.sweep("", &[&leak]);
    });
}

#[test]
fn podman_is_asked_with_its_clients_global_switches_but_for_those_that_hide_the_answer() {
    scene(|s| {
        for (start, options) in [
            ("podman -r --syslog --transient-store", "-r --syslog --transient-store"),
            ("podman --noout --out log -r", "-r"),
            ("podman-remote -c far", "--remote -c far"),
        ] {
            let client =
                piped(&format!("{start} run -i --rm --name clock mcp/time")).habit(Habit::IgnoresTerm);
            let (engine, id) = remote_leak(s, &client, "clock");
            symlink("docker", engine.path("podman")).unwrap();
            engine.run(s, "sweep --grace 1s").exited(0).says("1 of 1 container stopped");
            s.assert_ended(&[&client]);
            let stop = format!(" unset {options} stop -t 1 -- {id}");
            assert!(engine.calls().iter().any(|call| call.ends_with(&stop)), "{:?}", engine.calls());
        }
    });
}
