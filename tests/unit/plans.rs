//! What must hold of every plan, over random machines.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::config::{ConfigSources, Protect, Rules};
use crate::model::{Glob, Pid};
use crate::plan::{Include, Mode, Plan, Policy, Selection};
use crate::survey::{Request, Surveyor};
use crate::tests::fake::{Fake, Holder, INIT};
use crate::verdict::Verdicts;

const COMMANDS: &[&str] = &[
    "a-mcp",
    "b-mcp",
    "guarded-mcp",
    "npx c-mcp",
    "sh -c a-mcp",
    "a-mcp --transport http",
    "claude",
    "bash ci.sh",
    "tmux",
    "firefox",
    "guarded",
    "worker",
];
const FIRST_ROW: Pid = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stdio {
    Inherited,
    Null,
    HeldByParent,
    HeldByStranger,
    HalfClosed,
    Dead,
    Unreadable,
}

#[derive(Clone, Debug)]
struct Row {
    command: &'static str,
    parent: Index,
    leads_session: bool,
    stdio: Stdio,
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    use Stdio::*;
    let stdio = select(
        &[Inherited, Inherited, Null, HeldByParent, HeldByStranger, HalfClosed, Dead, Dead, Unreadable][..],
    );
    let row = (select(COMMANDS), any::<Index>(), any::<bool>(), stdio);
    prop::collection::vec(
        row.prop_map(|(command, parent, leads_session, stdio)| Row { command, parent, leads_session, stdio }),
        1..14,
    )
}

fn include() -> impl Strategy<Value = Include> {
    any::<[bool; 3]>().prop_map(|[suspect, active, services]| Include { suspect, active, services })
}

/// The caller is the last of the rows.
fn machine(rows: &[Row]) -> Fake {
    let (mut machine, mut parents) = (Fake::new(), vec![INIT]);
    for row in rows {
        let mut started = machine.start(*row.parent.get(&parents), row.command);
        if row.leads_session {
            started = started.session();
        }
        started = match row.stdio {
            Stdio::Inherited => started,
            Stdio::Null => started.daemon(),
            Stdio::HeldByParent => started.wire(Holder::Parent, Holder::Parent),
            Stdio::HeldByStranger => started.wire(Holder::Hidden, Holder::Hidden),
            Stdio::HalfClosed => started.wire(Holder::Nobody, Holder::Hidden),
            Stdio::Dead => started.wire(Holder::Nobody, Holder::Nobody),
            Stdio::Unreadable => started.wire(Holder::Hidden, Holder::Hidden).hides_descriptors(),
        };
        parents.push(started.pid);
    }
    machine.caller = *parents.last().unwrap();
    machine
}

/// Those of a second look, to which no process is new.
fn judge(machine: &Fake) -> Verdicts {
    static RULES: LazyLock<Arc<Rules>> = LazyLock::new(|| {
        let mut rules = Rules::built_in().unwrap();
        rules.protect.push(Protect { name: Some(Glob::new("guarded*")), ..Protect::default() });
        Arc::new(rules)
    });
    let sources = ConfigSources { disabled: true, ..ConfigSources::default() };
    let mut surveyor =
        Surveyor::new(Arc::new(machine.clone()), RULES.clone(), sources, Duration::from_secs(60));
    let request = Request { trees: vec![INIT], ..Request::default() };
    surveyor.scan(&request).unwrap();
    Verdicts::new(surveyor.scan(&request).unwrap())
}

fn plan(verdicts: &Verdicts, include: Include) -> Plan {
    Plan::new(
        verdicts,
        &verdicts.servers,
        Policy::new(Mode::Sweep(include), &Selection::default(), &verdicts.snapshot),
    )
}

fn targets(plan: &Plan) -> Vec<Pid> {
    plan.targets().map(|target| target.pid()).collect()
}

proptest! {
    #![proptest_config(crate::tests::properties::seeded(1000))]

    #[test]
    fn no_option_puts_a_protected_process_in_a_plan(rows in rows(), include in include()) {
        let verdicts = judge(&machine(&rows));
        let caller = &verdicts.snapshot.caller;
        for target in plan(&verdicts, include).targets() {
            prop_assert!(target.pid() != INIT && target.pid() != caller.pid && !caller.ancestors.contains(&target.pid()));
            prop_assert!(!["guarded", "guarded-mcp", "tmux", "firefox"].contains(&target.launch().name.as_str()), "{target:?}");
        }
    }

    #[test]
    fn a_server_with_a_surviving_client_needs_its_option(rows in rows(), suspect in any::<bool>()) {
        let verdicts = judge(&machine(&rows));
        let plan = plan(&verdicts, Include { suspect, ..Include::NOTHING });
        for target in plan.targets().filter(|target| target.launch().name.ends_with("-mcp")) {
            match rows[(target.pid() - FIRST_ROW) as usize].stdio {
                Stdio::HeldByStranger => prop_assert!(false, "{target:?}"),
                Stdio::HeldByParent => prop_assert!(targets(&plan).contains(&target.stat.parent), "{target:?}"),
                _ => {}
            }
        }
    }

    /// A live run differs from a dry one only in its later looks, and those add nothing while nothing changes.
    #[test]
    fn the_live_plan_is_the_dry_runs(rows in rows(), include in include()) {
        let verdicts = judge(&machine(&rows));
        let mut live = plan(&verdicts, include);
        live.grow(&verdicts);
        prop_assert_eq!(targets(&plan(&verdicts, include)), targets(&live));
    }

    #[test]
    fn a_lone_server_with_a_dead_wire_is_always_in_the_plan(rows in rows()) {
        let verdicts = judge(&machine(&rows));
        let (plan, snapshot) = (plan(&verdicts, Include::NOTHING), &verdicts.snapshot);
        for (row, pid) in rows[..rows.len() - 1].iter().zip(FIRST_ROW..) {
            let process = &snapshot.processes[&pid];
            if (row.command, row.stdio, process.stat.parent) == ("a-mcp", Stdio::Dead, INIT) && !snapshot.caller.ancestors.contains(&pid) {
                prop_assert!(plan.ends(process));
            }
        }
    }
}
