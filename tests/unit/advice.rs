//! Notes and advice say only what is known of the server at hand.

use super::Lab;
use crate::model::Pid;
use crate::tests::fake::INIT;

const ADD_AN_ENTRY: &str = "an entry in a host's config";
const SERVICE: &str = "mcpreap setup --service";

fn lab_with(name: &str, line: &str) -> Lab {
    let (lab, words) = (Lab::new(), shlex::split(line).unwrap());
    let config = serde_json::json!({"mcpServers": {name: {"command": words[0], "args": words[1..]}}});
    lab.file("mcp.json", &config.to_string());
    lab
}

/// The output with its line breaks undone.
fn said(lab: &Lab, line: &str) -> String {
    lab.run(line).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn classified(lab: &Lab, pid: Pid) -> String {
    said(lab, &format!("classify {pid}"))
}

#[test]
fn a_configured_name_that_matches_nothing_shows_the_unnamed_servers_near_it() {
    let mut lab = lab_with("truememory", "python3 -m memories.server");
    assert!(said(&lab, "sweep -n truememory").contains("no copy of it is running"));

    lab.machine.orphan("weather-mcp");
    let far = said(&lab, "sweep -n truememory");
    assert!(far.contains("no running server could be matched") && far.contains("(1 server)"), "{far}");

    let pid = lab.machine.orphan("'TrueMemory MCP' ''").pid;
    for command in ["sweep -n", "list", "list --json"] {
        let near = said(&lab, &format!("{command} truememory"));
        assert!(near.contains(&format!("no configured name: TrueMemory ({pid}).")), "{near}");
        assert!(!near.contains("no copy") && !near.contains("weather"), "{near}");
    }
    assert_eq!(lab.targets("truememory --include-suspect"), [0; 0]);
}

#[test]
fn a_server_is_near_an_entry_that_runs_its_program_with_other_arguments() {
    let mut lab = lab_with("wiki", "docs-mcp --root /a");
    let pid = lab.machine.orphan("docs-mcp --root /b").pid;
    assert!(said(&lab, "list wiki").contains(&format!("docs-mcp ({pid})")));
}

#[test]
fn a_lead_is_told_to_add_an_entry_only_if_it_has_none() {
    let mut lab = lab_with("wiki", "docs-mcp --root /a");
    let (with_entry, without) =
        (lab.machine.orphan("docs-mcp --setup").pid, lab.machine.orphan("acme mcp").pid);
    for text in [classified(&lab, with_entry), said(&lab, "classify -- docs-mcp --setup")] {
        assert!(text.contains("has the entry wiki, but") && !text.contains(ADD_AN_ENTRY), "{text}");
    }
    assert!(classified(&lab, without).contains(ADD_AN_ENTRY));

    let claude = lab.machine.start(INIT, "claude").daemon().pid;
    let hosted = lab.machine.serve(claude, "acme mcp").pid;
    let text = classified(&lab, hosted);
    assert!(text.contains("--host-config names another file") && !text.contains(ADD_AN_ENTRY), "{text}");
}

#[test]
fn an_entry_that_only_names_a_lead_is_not_said_to_declare_it() {
    let mut lab = lab_with("memory", "acme ${ARGS}");
    let pid = lab.machine.orphan("acme mcp --fast").pid;
    assert_eq!(lab.server(pid)["name"], "memory");
    let text = classified(&lab, pid);
    assert!(text.contains("has the entry memory, but"), "{text}");
    assert!(!text.contains("declares it") && !text.contains(ADD_AN_ENTRY), "{text}");
}

#[test]
fn a_doubted_switch_is_named_as_the_command_line_shows_it() {
    for (arguments, named) in [
        ("--setup", "--setup"),
        ("-x", "-x"),
        ("--dryRun2", "--dryRun2"),
        ("-pHunter2", "-p***"),
        ("--token -hunter", "***"),
    ] {
        let text = said(&Lab::new(), &format!("classify -- docs-mcp {arguments}"));
        assert!(
            text.contains(&format!("its switch {named} is not known")) && !text.contains("unter"),
            "{text}"
        );
    }
}

#[test]
fn a_listener_is_advised_what_would_explain_it_and_never_an_entry() {
    let mut lab = Lab::new();
    for line in ["docs-mcp", "acme mcp"] {
        let pid = lab.machine.orphan(line).listens(8000, None).pid;
        let text = classified(&lab, pid);
        assert!(
            text.contains("may_listen") && !text.contains(ADD_AN_ENTRY) && !text.contains(SERVICE),
            "{text}"
        );
    }
    let http = lab.machine.orphan("docs-mcp").env("ACME_TRANSPORT", "http").listens(8001, None).pid;
    let text = classified(&lab, http);
    assert!(text.contains("speak of HTTP") && !text.contains("may_listen"), "{text}");
}

#[test]
fn the_service_is_advised_for_a_listener_that_its_host_starts_from_an_entry() {
    let mut lab = lab_with("wiki", "docs-mcp");
    let given_its_port = lab.machine.orphan("docs-mcp").env("PORT", "8001").listens(8001, None).pid;
    assert!(!classified(&lab, given_its_port).contains(SERVICE));
    assert!(!lab.run("list").contains(SERVICE));

    let pid = lab.machine.orphan("docs-mcp").listens(8000, None).pid;
    for line in [format!("classify {pid}"), "list".to_owned()] {
        let text = lab.run(&line);
        assert!(text.lines().any(|line| line.trim() == SERVICE), "{text}");
    }
}

#[test]
fn including_suspects_is_suggested_only_if_it_would_end_one() {
    let mut lab = Lab::new();
    let suspect = lab.machine.orphan("acme mcp").pid;
    assert!(lab.run("list").contains("--include-suspect"));
    lab.machine.caller = lab.machine.start(suspect, "mcpreap").pid;
    let text = lab.run("list");
    assert!(text.contains("A suspect looks abandoned") && !text.contains("--include-suspect"), "{text}");
}
