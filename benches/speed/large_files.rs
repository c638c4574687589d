//! How the CPU time of `list` grows when a server's own files grow tenfold, to about 2 MB.

use crate::growth::cpu_of_list;
use crate::support::*;

pub const PART: (&str, fn(&Stage)) = ("files", large_files);

const PYTHON_SERVER: &str = "from mcp.server.fastmcp import FastMCP\n";
const NODE_SERVER: &str = "require('@modelcontextprotocol/sdk/server/stdio.js');\n";

/// The names and contents of a program's files. The first is its script.
type Files = Vec<(&'static str, String)>;

fn large_files(s: &Stage) {
    compare(s, "a long `if __name__` line", "python3", long_main_line);
    compare(s, "800 then 8000 names from a module with a long main block", "python3", many_names);
    compare(s, "50 then 500 imports that reach one package.json", "node", shared_manifest);
}

/// `files` is given the scale, which is 1 and then 10.
fn compare(s: &Stage, what: &str, interpreter: &str, files: fn(usize) -> Files) {
    let [(small_kb, small), (large_kb, large)] = [1, 10].map(|scale| {
        let files = files(scale);
        let paths: Vec<_> = files.iter().map(|(name, content)| s.file(name, content)).collect();
        let server = piped(&format!("{interpreter} {}", paths[0].display()));
        s.orphan(&[&server]);
        s.run("list").says("1 orphaned");
        let cpu = cpu_of_list(s);
        s.kill(&server);
        (files.iter().map(|(_, content)| content.len()).sum::<usize>() / 1000, cpu)
    });
    println!(
        "list, {what}, {small_kb} then {large_kb} kB: {small:.1} then {large:.1} ms of CPU; ratio {:.1}",
        large / small
    );
}

fn long_main_line(scale: usize) -> Files {
    let (blanks, body) = (" ".repeat(100_000 * scale), " a\n".repeat(33_000 * scale));
    vec![("line/main.py", format!("{PYTHON_SERVER}if __name__{blanks}== '__main__':\n{body}"))]
}

fn many_names(scale: usize) -> Files {
    let names: String = (0..800 * scale).map(|number| format!("n{number}, ")).collect();
    let body: String = (0..13_000 * scale).map(|number| format!(" step({number:06})\n")).collect();
    vec![
        ("names/main.py", format!("from app import {names}main\n")),
        ("names/app.py", format!("{PYTHON_SERVER}if __name__ == '__main__':\n{body} main()\n")),
    ]
}

fn shared_manifest(scale: usize) -> Files {
    let scripts: String = (0..12_000 * scale).map(|number| format!(r#""s{number:06}": "x", "#)).collect();
    vec![
        ("manifest/main.js", "require('./lib');\n".repeat(50 * scale)),
        (
            "manifest/lib/package.json",
            format!(r#"{{"main": "server.js", "scripts": {{{scripts}"a": "x"}}}}"#),
        ),
        ("manifest/lib/server.js", NODE_SERVER.to_owned()),
    ]
}
