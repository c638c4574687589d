//! The roles of real processes, and what `classify` says of them.

use crate::json::column;
use crate::scene;
use crate::support::*;

#[test]
fn a_snapshot_gives_each_descendant_its_role() {
    scene(|s| {
        let jdtls = || piped("java -Declipse.product=org.eclipse.jdt.ls.core Main");
        let server = s.uvx("mcp-language-server").with_helpers(&[&jdtls()]);
        let gateway = host("python3 agent.py", &[&server, &jdtls(), &piped("git status")]);
        s.start(&gateway);
        let pid = s.pid(&gateway);
        assert_eq!(
            column(&s.json(&format!("snapshot {pid}"))["processes"], "role"),
            ["launcher", "gateway-child", "other"]
        );
        let below = s.json(&format!("snapshot {pid} --recursive"));
        assert_eq!(
            column(&below["processes"], "role"),
            ["launcher", "server", "helper", "gateway-child", "other"]
        );
        let ancestor = &s.row_in(&s.json("snapshot"), &server)["ancestors"][0];
        assert_eq!((&ancestor["pid"], &ancestor["role"]), (&pid.into(), &"host".into()));
    });
}

#[test]
fn classify_says_why_a_sweep_would_end_or_spare() {
    scene(|s| {
        let agent = daemon("ssh-agent");
        let (live, leaked) = (s.memory(), s.uvx("mcp-server-git").with_helpers(&[&agent]));
        s.start(&host("claude", &[&live]));
        s.orphan(&[&leaked]);
        let explain = |proc: &Proc| s.run(&format!("classify {}", s.pid(proc))).exited(0);
        explain(leaked.leaf()).says("role: server").says("would end it: nobody holds");
        explain(&live).says("role: launcher").says("needs --include-active");
        explain(&agent).says("pruned from the tree of mcp-server-git");
        s.run(&format!("classify {} 4194303", s.pid(&live)))
            .exited(1)
            .says("no process 4194303")
            .says("role: launcher");
    });
}
