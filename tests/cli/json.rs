//! Every JSON document that a test reads is first checked against its schema, and against the released one.

use std::path::Path;

use serde_json::Value;

use crate::scene;
use crate::support::stage::Output;
use crate::support::*;

const CURRENT: &str = "docs/schemas";
pub const RELEASED: &str = "tests/released/schemas";

fn schema(folder: &str, file: &str) -> Value {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(file);
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The released schemas share a file of definitions.
struct Neighbours;

impl jsonschema::Retrieve for Neighbours {
    fn retrieve(
        &self,
        uri: &jsonschema::Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(schema(RELEASED, uri.as_str().rsplit('/').next().unwrap()))
    }
}

pub fn faults(folder: &str, kind: &str, document: &Value) -> Vec<String> {
    let mut schema = schema(folder, &format!("{kind}.json"));
    // The one change since the release: macOS has a back end of its own.
    if cfg!(target_os = "macos") && folder == RELEASED {
        schema = schema.to_string().replace(r#"["procfs","#, r#"["libproc","procfs","#).parse().unwrap();
    }
    let validator = jsonschema::options().with_retriever(Neighbours).build(&schema).unwrap();
    validator.iter_errors(document).map(|error| error.to_string()).collect()
}

#[track_caller]
pub fn checked(kind: &str, text: &str) -> Value {
    let document: Value = serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"));
    for folder in [CURRENT, RELEASED] {
        assert_eq!(faults(folder, kind, &document), [""; 0], "{folder}");
    }
    document
}

impl Output {
    #[track_caller]
    pub fn document(&self, kind: &str) -> Value {
        checked(kind, &self.out)
    }
}

impl Stage {
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        self.run(&format!("{command} --json {rest}")).exited(0).document(if command == "tree" {
            "list"
        } else {
            command
        })
    }

    /// The row of `list` whose tree holds this process, or null.
    pub fn row(&self, proc: &Proc) -> Value {
        self.row_in(&self.json("list"), proc)
    }

    /// A plain sweep ends nothing, because of these states. An empty one means that it is no server.
    #[track_caller]
    pub fn spares(&self, states: &[(&Proc, &str)]) -> Output {
        let list = self.json("list");
        for (proc, state) in states {
            assert_eq!(
                self.row_in(&list, proc)["state"].as_str().unwrap_or_default(),
                *state,
                "{:?}",
                proc.argv
            );
        }
        self.sweep("--verbose", &[])
    }

    pub fn row_in(&self, document: &Value, proc: &Proc) -> Value {
        let holds = |row: &&Value| {
            row["processes"].as_array().unwrap().iter().any(|member| member["pid"] == self.pid(proc))
        };
        document["servers"].as_array().unwrap().iter().rfind(holds).cloned().unwrap_or_default()
    }
}

pub fn column(rows: &Value, field: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn the_schemas_refuse_a_wrong_document() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        let good = s.json("list");
        for pointer in
            ["/version", "/servers/0/state", "/servers/0/processes/0/pid", "/totals/zombie", "/hosts"]
        {
            let mut bad = good.clone();
            *bad.pointer_mut(pointer).unwrap() = "wrong".into();
            for folder in [CURRENT, RELEASED] {
                assert!(!faults(folder, "list", &bad).is_empty(), "{pointer} in {folder}");
            }
        }
    });
}

#[test]
fn a_row_and_the_totals_describe_the_tree() {
    scene(|s| {
        let (live, leaked) = (s.uvx("mcp-server-git"), s.memory());
        let claude = host("claude", &[&live]);
        s.start(&claude);
        s.orphan(&[&leaked]);
        let list = s.json("tree");
        assert_eq!(column(&list["servers"], "name"), [MEMORY, "mcp-server-git"]);
        let row = &list["servers"][0];
        assert_eq!((&row["pid"], &row["server_pid"]), (&s.pid(&leaked).into(), &s.pid(leaked.leaf()).into()));
        assert_eq!(column(&row["processes"], "role"), ["launcher", "launcher", "server"]);
        assert_eq!(
            (&list["hosts"][0]["name"], &list["hosts"][0]["pid"]),
            (&"claude-code".into(), &s.pid(&claude).into())
        );
        let totals = &list["totals"];
        assert_eq!(
            ["servers", "processes", "orphaned", "active", "zombie"].map(|key| totals[key].as_u64().unwrap()),
            [2, 5, 1, 1, 0]
        );
        assert!(totals["reclaimable_bytes"] == row["memory_bytes"] && row["memory_bytes"] != 0);
    });
}

#[test]
fn a_sweep_gives_each_process_its_outcome() {
    scene(|s| {
        let helper = piped("indexer").habit(Habit::IgnoresTerm);
        let server = piped("mcp-server-git").above(&[&helper]);
        s.orphan(&[&server]);
        let plan = s.json("sweep --dry-run");
        s.assert_ended(&[]);
        let done = s.json("sweep --grace 1");
        s.assert_ended(&[&server]);
        assert_eq!(
            column(&plan["servers"][0]["targets"], "pid"),
            column(&done["servers"][0]["targets"], "pid")
        );
        assert_eq!(column(&done["servers"][0]["targets"], "outcome"), ["terminated", "killed"]);
        assert_eq!(
            (&plan["dry_run"], &done["dry_run"], &done["complete"]),
            (&true.into(), &false.into(), &true.into())
        );
    });
}
