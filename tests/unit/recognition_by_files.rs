//! Which programs are servers by what their files hold, and how sure that is.

use super::Lab;
use super::recognition::Sureness::{self, *};
use super::recognition::sureness;

const PYTHON_SERVER: &str = "from mcp.server.fastmcp import FastMCP\n";
const NODE_SERVER: &str = "import { Server } from '@modelcontextprotocol/sdk/server/index.js';\n";
const NODE_STDIO: &str =
    "import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';\n";

type Files<'a> = &'a [(&'a str, &'a str)];

#[track_caller]
fn assert_sureness(files: Files<'_>, line: &str, expected: Sureness) {
    let mut lab = Lab::new();
    for (name, content) in files {
        lab.file(name, content);
    }
    let starts: Vec<_> = files.iter().map(|(name, content)| format!("{name}: {content:.300}")).collect();
    assert_eq!(sureness(&mut lab, line), expected, "{line} with {starts:#?}");
}

#[test]
fn a_programs_files_speak_for_it() {
    let registered = r#"{"name": "notes", "mcpName": "x/notes", "bin": {"notes": "a.js", "dump": "b.js"}}"#;
    let on_the_sdk = r#"{"name": "acme", "bin": "a.js", "dependencies": {"@modelcontextprotocol/sdk": "1"}}"#;
    let both = format!("{PYTHON_SERVER}from mcp import ClientSession\n");
    let huge = format!("{NODE_SERVER}{}", " ".repeat(3 << 20));
    let guarded = format!("{PYTHON_SERVER}if __name__=='__main__':\n    main()\n");
    let endless = format!("{NODE_SERVER}{}", "import './gone.js';\n".repeat(10_000));
    let over_http =
        "import { McpServer } from '@modelcontextprotocol/server';\nimport '@modelcontextprotocol/hono';";
    let client = "import { Client } from '@modelcontextprotocol/sdk/client/index.js';";
    let calls_main = "from notes.cli import main\nmain()";
    let executable = format!("MZPK\x03\x04{}__main__.py{calls_main}PK\x01\x02", "\0".repeat(26));
    let stub = if cfg!(windows) {
        ("v/Scripts/mcp-notes.exe", &executable[..])
    } else {
        ("v/bin/mcp-notes", calls_main)
    };
    let runs_stub = &format!("v/bin/python {}", stub.0);
    let entry_points = (
        "v/lib/python3.12/site-packages/notes-1.dist-info/entry_points.txt",
        "[console_scripts]\nmcp-notes = notes.cli:main",
    );
    let metadata = (
        "v/lib/python3.12/site-packages/notes-1.dist-info/METADATA",
        "Name: notes\nRequires-Dist: mcp[cli]>=1",
    );
    let deps = ("Notes.deps.json", r#"{"libraries": {"ModelContextProtocol/1.0.0": {}}}"#);
    let cases: &[(Files<'_>, &str, Sureness)] = &[
        (&[("a.py", PYTHON_SERVER)], "python3 a.py", Certain),
        (&[("a.py", PYTHON_SERVER)], "python3 -m a", Certain),
        (&[("a.py", PYTHON_SERVER)], "python3 a.py serve", Certain),
        (&[("a.py", PYTHON_SERVER)], "python3 a.py crawl", Possible),
        (&[("a.py", &both)], "python3 a.py", Possible),
        (&[("a.py", "# from mcp.server import Server")], "python3 a.py", Nothing),
        (&[("a.js", NODE_SERVER)], "node a.js", Certain),
        (&[("index.js", NODE_SERVER)], "node .", Certain),
        (&[("package.json", registered), ("a.js", "")], "node a.js", Certain),
        (&[("package.json", registered), ("b.js", "")], "node b.js", Nothing),
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js", Nothing),
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js mcp", Certain),
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js --mcp", Certain),
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js serve", Possible),
        (&[("package.json", on_the_sdk), ("a.js", client)], "node a.js mcp", Nothing),
        (&[("package.json", on_the_sdk), ("build-mcp.js", "")], "node build-mcp.js", Possible),
        (&[("package.json", "{"), ("a.js", NODE_SERVER)], "node a.js", Possible),
        (&[stub, entry_points, metadata], runs_stub, Certain),
        (&[stub, entry_points], runs_stub, Possible),
        (&[deps, ("Notes.dll", "")], "dotnet Notes.dll mcp", Certain),
        (&[("Notes.dll", "")], "dotnet Notes.dll mcp", Possible),
        (&[("bin/backup-mcp", "import shutil")], "python3 bin/backup-mcp", Possible),
        (&[("sync_mcp.py", "import shutil")], "python3 -m sync_mcp", Possible),
        (&[("a.js", over_http)], "node a.js", Possible),
        (&[("a.js", &huge)], "node a.js", Nothing),
        (&[("thermostat_mcp/__main__.py", "import spidev")], "python3 -m thermostat_mcp", Possible),
        // Through its own modules.
        (&[("job.py", "from app import connect"), ("app.py", &guarded)], "python3 job.py", Possible),
        (&[("job.py", "import app\napp.connect()"), ("app.py", &guarded)], "python3 job.py", Possible),
        (
            &[("job.py", "from w import app\napp.connect()"), ("w/app.py", &guarded)],
            "python3 job.py",
            Possible,
        ),
        (&[("cli.py", "from w import app\napp.main()"), ("w/app.py", &guarded)], "python3 cli.py", Certain),
        (&[("cli.py", "from app import main"), ("app.py", &guarded)], "python3 cli.py", Certain),
        (&[("cli.py", "import app\napp.main()"), ("app.py", &guarded)], "python3 cli.py", Certain),
        (&[("job.py", "from app import FOLDER"), ("app.py", PYTHON_SERVER)], "python3 job.py", Possible),
        (
            &[("job.py", "import app\nprint(app.FOLDER)"), ("app.py", PYTHON_SERVER)],
            "python3 job.py",
            Possible,
        ),
        (&[("cli.py", "from app import FOLDER, main"), ("app.py", PYTHON_SERVER)], "python3 cli.py", Certain),
        (
            &[("w/__main__.py", PYTHON_SERVER), ("w/__init__.py", "from mcp import ClientSession")],
            "python3 -m w",
            Possible,
        ),
        (&[("a.js", "import '~/chat'; import './b.js'"), ("b.js", NODE_STDIO)], "node a.js", Possible),
        (&[("a.js", &endless)], "node a.js", Possible),
        (
            &[
                ("a.js", "require('./lib')"),
                ("lib/index.js", "export * from '../b.js'"),
                ("b.ts", NODE_STDIO),
            ],
            "node a.js",
            Certain,
        ),
        (&[("a.js", "import './b.js'"), ("b.js", "import './a.js'")], "node a.js", Nothing),
        (&[("a.js", "if (x) import('./b.js')"), ("b.js", NODE_STDIO)], "node a.js", Possible),
        (&[("a.js", "if (x) import('./b.js')\nimport './b.js'"), ("b.js", NODE_STDIO)], "node a.js", Certain),
        (
            &[("a.js", "import './b.js'; import './c.js'"), ("b.js", NODE_STDIO), ("c.js", client)],
            "node a.js",
            Possible,
        ),
        (
            &[("a.js", "import './b.js'; import './c.js'"), ("b.js", NODE_STDIO), ("c.js", &huge)],
            "node a.js",
            Possible,
        ),
        (&[("w/__main__.py", "from . import app"), ("w/app.py", PYTHON_SERVER)], "python3 -m w", Certain),
        (
            &[("w/__init__.py", PYTHON_SERVER), ("w/db.py", ""), ("job.py", "from w import db")],
            "python3 job.py",
            Nothing,
        ),
        (
            &[("a.py", "if __name__ == '__main__':\n    import b"), ("b.py", PYTHON_SERVER)],
            "python3 a.py",
            Certain,
        ),
        (&[("a.py", "import fastmcp"), ("fastmcp.py", "import spidev")], "python3 a.py", Nothing),
        (
            &[
                stub,
                ("v/lib/python3.12/site-packages/_notes.pth", "@/src"),
                ("src/notes/cli.py", PYTHON_SERVER),
            ],
            runs_stub,
            Certain,
        ),
    ];
    for (files, line, expected) in cases {
        assert_sureness(files, line, *expected);
    }
}

#[test]
fn a_here_document_is_no_proof_that_a_shell_script_serves() {
    let script = "cat > notes.py <<EOF\nfrom mcp.server.fastmcp import FastMCP\nEOF\nmake\n";
    let files = [("scaffold.sh", script), ("scaffold", script), ("notes.py", PYTHON_SERVER)];
    for line in ["bash scaffold.sh", "timeout 60 bash scaffold.sh", "timeout 60 ./scaffold.sh"] {
        assert_sureness(&files, line, Possible);
    }
    for line in ["nohup sh -c 'python3 notes.py'", "nohup sh -c ./notes.py"] {
        assert_sureness(&files, line, Certain);
    }
}

#[test]
fn only_the_last_statement_of_a_main_block_starts_the_server() {
    for block in [
        "    log.info('starting search')\n    prepare()\n    app.run('search')\n",
        "    prepare()\n    try:\n        app.run()\n    except KeyboardInterrupt:\n        pass\n",
        "    try:\n        app.run()\n    except Exception:\n        log.exception('')\n",
        "    try:\n        log.info('')\n        app.run()\n    except OSError:\n        pass\n",
        "    try:\n        check()\n    except OSError:\n        log.error('')\n    else:\n        app.run()\n",
        "    try:\n        app.run()\n    finally:\n        log.info('done')\n",
    ] {
        let server = format!("{PYTHON_SERVER}if __name__ == '__main__':\n{block}");
        for (name, expected) in
            [("app", Certain), ("log", Possible), ("prepare", Possible), ("search", Possible)]
        {
            let job = format!("from server import {name}");
            assert_sureness(&[("job.py", &job), ("server.py", &server)], "python3 job.py", expected);
        }
    }
}

#[test]
fn only_the_script_that_runs_is_read() {
    let files = [
        ("notes.js", NODE_SERVER),
        ("notes.backup.js", ""),
        ("job.js", ""),
        ("job/index.js", NODE_SERVER),
        ("main.py", ""),
        ("app/main.py", PYTHON_SERVER),
    ];
    assert_sureness(&files, "node notes", Certain);
    assert_sureness(&files, "node notes.backup", Nothing);
    assert_sureness(&files, "node job", Nothing);
    assert_sureness(&files, "uv run --directory @/app main.py", Certain);
    assert_sureness(&files, "uv run --project @/app main.py", Nothing);
}

#[test]
fn javascript_that_reaches_the_sdk_through_its_own_modules_needs_a_stdio_transport() {
    let sdk_2 = "import { McpServer } from '@modelcontextprotocol/server';\n";
    let commonjs = "const { McpServer } = require('@modelcontextprotocol/sdk/server/mcp.js');\n";
    let fastmcp = "import { FastMCP } from 'fastmcp';\n";
    let own_imports = ["import { A } from './b.js';", "const b = require('./b');", "await import('./b.js');"];
    for server in [NODE_SERVER, sdk_2, commonjs, fastmcp] {
        assert_sureness(&[("a.js", server)], "node a.js", Certain);
        for own_import in own_imports {
            assert_sureness(&[("a.js", own_import), ("b.js", server)], "node a.js", Possible);
            let with_stdio = format!("{server}{NODE_STDIO}");
            assert_sureness(&[("a.js", own_import), ("b.js", &with_stdio)], "node a.js", Certain);
        }
    }
    for (transport, expected) in [
        ("import { StdioServerTransport } from 'SDK/server/stdio.js';", Certain),
        ("import { StdioServerTransport } from 'npm:SDK@1.20.0/server/stdio.js';", Certain),
        ("const stdio = require('SDK/server/stdio.js');", Certain),
        ("const { StdioServerTransport } =\n  await import('SDK/server/stdio.js');", Certain),
        ("import { serveStdio } from '@modelcontextprotocol/server/stdio';", Certain),
        ("import './c.js';", Certain),
        ("import type { StdioServerTransport } from 'SDK/server/stdio.js';", Possible),
        ("import { type StdioServerTransport } from 'SDK/server/stdio.js';", Possible),
        ("import type { StdioServerTransport } from './c.js';", Possible),
        ("let transport: import('SDK/server/stdio.js').StdioServerTransport;", Possible),
        ("// import { StdioServerTransport } from 'SDK/server/stdio.js';", Possible),
        ("if (serves) {\n  await import('SDK/server/stdio.js');\n}", Possible),
        ("if (serves) await import('./c.js');", Possible),
        ("import { StdioServerTransport } from 'other/server/stdio.js';", Possible),
        ("import './server/stdio.js';", Possible),
        ("import { StdioClientTransport } from 'SDK/client/stdio.js';", Possible),
        ("if (serves) require('SDK/server/mcp.js');", Possible),
    ] {
        let entry = format!("import './b.js';\n{}", transport.replace("SDK", "@modelcontextprotocol/sdk"));
        assert_sureness(
            &[("a.ts", &entry), ("b.ts", NODE_SERVER), ("c.ts", NODE_STDIO)],
            "bun a.ts",
            expected,
        );
    }
    let embedded =
        format!("{PYTHON_SERVER}from mcp.shared.memory import create_client_server_memory_streams");
    assert_sureness(&[("a.py", &embedded)], "python3 a.py", Possible);
    let embedded = format!("{NODE_SERVER}import '@modelcontextprotocol/sdk/inMemory.js';");
    assert_sureness(&[("a.js", &embedded)], "node a.js", Possible);
    // The first releases of SDK 2 export the transport from the package's root.
    let from_root = "import {\n  McpServer,\n  StdioServerTransport,\n} from '@modelcontextprotocol/server';";
    assert_sureness(&[("a.js", "import './b.js'"), ("b.js", from_root)], "node a.js", Certain);
}

#[test]
fn a_javascript_module_that_serves_only_as_the_program_may_just_lend_a_constant() {
    for main_block in [
        "if (require.main === module) {\n  main();\n}",
        "if (import.meta.main) await main();",
        "import.meta.main && main();",
        "if (import.meta.url === `file://${process.argv[1]}`) main();",
        "if (argv[1] === import.meta.filename) main();",
        "if (process.argv[1] === fileURLToPath(import.meta.url)) {\n  main().catch(console.error);\n}",
        "const isMain =\n  process.argv[1] === __filename;\nif (isMain) main();",
    ] {
        let server = format!("{NODE_SERVER}{NODE_STDIO}{main_block}");
        for (entry, expected) in [
            (server.as_str(), Certain),
            ("import { FOLDER } from './b.js';", Possible),
            ("const b = require('./b');\nindex(b.FOLDER);", Possible),
            ("import './b.js';", Possible),
            ("import { main } from './b.js';", Certain),
            ("const b = require('./b');\n(0, b.main)();", Certain),
            ("require('./b').main();", Certain),
        ] {
            assert_sureness(&[("a.js", entry), ("b.js", &server)], "node a.js", expected);
        }
    }
}

#[test]
fn a_hint_and_a_dependency_do_not_make_up_for_a_missing_stdio_transport() {
    let (always, lazily) = ("import './b.js';", "if (serves) await import('./b.js');");
    let dependency = r#""bin": "a.js", "dependencies": {"@modelcontextprotocol/sdk": "1"}"#;
    for (name, entry, server, line, expected) in [
        (r#""acme""#, always, NODE_SERVER, "node a.js mcp", Possible),
        (r#""acme""#, lazily, NODE_SERVER, "node a.js mcp", Possible),
        (r#""mcp-reindex""#, always, NODE_SERVER, "node a.js", Possible),
        (r#""acme""#, lazily, NODE_STDIO, "node a.js mcp", Certain),
        (r#""acme""#, lazily, NODE_STDIO, "node a.js", Possible),
        // The publisher's word needs no transport.
        (r#""acme-mcp""#, always, NODE_SERVER, "node a.js", Certain),
        (r#""acme", "mcpName": "x/acme""#, always, NODE_SERVER, "node a.js", Certain),
    ] {
        let manifest = format!(r#"{{"name": {name}, {dependency}}}"#);
        assert_sureness(&[("package.json", &manifest), ("a.js", entry), ("b.js", server)], line, expected);
    }
}

#[test]
fn a_server_that_imports_many_modules_before_the_sdk_is_followed_to_the_end() {
    for (extension, import, sdk, runtime) in [
        ("js", "import './mN.js'", NODE_SERVER, "node"),
        ("py", "from mN import a", PYTHON_SERVER, "python3"),
    ] {
        let mut lab = Lab::new();
        let mut entry = String::new();
        for number in 0..100 {
            lab.file(&format!("m{number}.{extension}"), "");
            entry += &format!("{}\n", import.replace('N', &number.to_string()));
        }
        lab.file(&format!("a.{extension}"), &(entry + sdk));
        assert_eq!(sureness(&mut lab, &format!("{runtime} a.{extension}")), Certain, "{runtime}");
    }
}

#[test]
#[cfg(unix)]
fn an_entry_that_goes_through_a_link_covers_both_spellings_of_its_folder() {
    for (declared, running) in [
        ("@/link/rig/bin/rig bridge", "java -cp @/FOLDER/rig/lib/core.jar Main bridge"),
        ("dotnet run --project @/link/App/App.csproj", "@/FOLDER/App/bin/Debug/App"),
    ] {
        for (folder, expected) in [("link", Certain), ("real", Certain), ("other", Nothing)] {
            let mut lab = Lab::new();
            lab.file("real/rig/bin/rig", "#!/bin/sh\nexec java -cp $APP/lib/core.jar Main \"$@\"");
            lab.file("real/App/App.csproj", "");
            std::os::unix::fs::symlink("real", lab.expand("@/link")).unwrap();
            let command: Vec<&str> = declared.split(' ').collect();
            lab.file(
                "mcp.json",
                &serde_json::json!({"mcpServers": {"it": {"command": command}}}).to_string(),
            );
            // The lab's own folder may be reached through a link too.
            let real_lab = std::fs::canonicalize(lab.expand("@/")).unwrap();
            let start = if folder == "real" { real_lab.to_str().unwrap() } else { "@" };
            let running = running.replace("@/FOLDER", &format!("{start}/{folder}"));
            assert_eq!(sureness(&mut lab, &running), expected, "{declared} against {running}");
        }
    }
}

#[test]
fn an_entry_covers_what_its_command_turns_into() {
    for (declared, running, expected) in [
        ("@/rig-1.2/bin/rig bridge", "java -cp @/rig-1.2/lib/core.jar Main bridge", Certain),
        ("@/rig-1.2/bin/rig bridge", "java -cp @/rig-1.2/lib/core.jar Main reindex", Nothing),
        ("@/rig-1.2/bin/rig bridge", "java -cp @/other/lib/core.jar Main bridge", Nothing),
        ("@/rig-1.2/bin/rig", "java -jar @/rig-1.2/lib/rig.jar", Certain),
        ("@/rig-1.2/bin/rig", "java -jar @/rig-1.2/lib/backup.jar", Nothing),
        ("@/rig-1.2/bin/rig", "java -jar @/rig-1.2/lib/ig.jar", Nothing),
        ("@/rig-1.2/bin/rig -v", "@/rig-1.2/bin/backup -v", Nothing),
        ("@/rig-1.2/bin/rig bridge", "@/rig-1.2/.venv/bin/pytest bridge", Nothing),
        ("@/usr/bin/rig bridge", "@/usr/bin/other bridge", Nothing),
        ("@/rig/bin/rig bridge", "@/rig/bin/other bridge", Nothing),
        ("npx rig bridge", "/n/node_modules/rig-linux-x64/engine bridge", Certain),
        ("npx rig bridge", "/n/node_modules/rigging/engine bridge", Nothing),
        ("npx rig", "/n/node_modules/rig/vendor/ffmpeg", Nothing),
        ("dotnet run --project @/App -- a", "@/App/bin/Debug/App a", Certain),
        ("dotnet run --project @/App", "@/App/bin/Debug/testhost", Nothing),
        ("cargo run --manifest-path @/App/Cargo.toml --bin notes", "@/App/target/debug/notes", Certain),
    ] {
        let mut lab = Lab::new();
        let (extension, script) = if cfg!(windows) {
            (".bat", "java -jar %APP%\\lib\\rig.jar %*")
        } else {
            ("", "#!/bin/sh\nexec java -jar $APP/lib/rig.jar \"$@\"")
        };
        for command in ["rig-1.2/bin/rig", "usr/bin/rig", "rig/bin/rig"] {
            lab.file(&format!("{command}{extension}"), script);
        }
        let declared = declared.replace("bin/rig", &format!("bin/rig{extension}"));
        lab.file("rig/pyvenv.cfg", "");
        lab.file("App/Cargo.toml", "");
        lab.file(
            "mcp.json",
            &serde_json::json!({"mcpServers": {"it": {"command": declared.split(' ').collect::<Vec<_>>()}}})
                .to_string(),
        );
        assert_eq!(sureness(&mut lab, running), expected, "{declared} against {running}");
    }
}

#[test]
fn a_job_that_takes_only_constants_from_a_servers_module_is_no_certain_server() {
    let imports = [
        ("import { FOLDER } from './b.js';", "lead"),
        ("import * as b from './b.js';\nread(b.FOLDER);", "lead"),
        ("import { FOLDER, main } from './b.js';", "certain"),
    ];
    for main_block in ["", "if (require.main === module) main(FOLDER);"] {
        for (import, confidence) in imports {
            let mut lab = Lab::new();
            lab.file("a.js", import);
            lab.file("b.js", &format!("{NODE_SERVER}{NODE_STDIO}{main_block}"));
            let job = lab.orphan_in("", "node a.js");
            assert_eq!(lab.server(job)["confidence"], confidence, "{import} {main_block}");
        }
    }
}
