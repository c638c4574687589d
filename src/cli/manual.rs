//! The prose of each command's man page. `--help` shows the examples too.

/// The prose about one command.
pub struct Page {
    pub command: &'static str,
    /// The paragraphs of the description.
    pub description: &'static [&'static str],
    /// Each example's purpose and its command line.
    pub examples: &'static [(&'static str, &'static str)],
    /// Each exit status and its meaning.
    pub statuses: &'static [(&'static str, &'static str)],
}

const DONE: (&str, &str) = ("0", "Done, or nothing to do.");
const REFUSED: (&str, &str) =
    ("2", "Bad usage, a bad mcpreap config or an unsafe environment. Nothing was signalled.");
const NO_HOST: (&str, &str) = ("1", "--host-pid named no process.");
const NO_PROCESS: (&str, &str) = ("1", "A PID named no process.");
const SURVIVOR: (&str, &str) =
    ("1", "A target survived or was denied, a --pid was spared, or a PID named no process.");
const LEAK: (&str, &str) =
    ("3", "--check found an orphan, or more copies in one host and directory than --max-copies.");
const OF_COMMAND: (&str, &str) = ("N", "The command's own status, or 128 plus the signal that ended it.");
const OWN_ERROR: (&str, &str) = ("125", "An error of mcpreap itself.");
const NOT_RUNNABLE: (&str, &str) = ("126", "The command could not be run.");
const NOT_FOUND: (&str, &str) = ("127", "The command was not found.");

/// The section FILES of every page.
pub const FILES: &[(&str, &str)] = &[
    ("/etc/mcpreap/config.toml", "The machine's config. See mcpreap.toml(5)."),
    ("~/.config/mcpreap/config.toml", "The user's config, read in addition."),
    (r"%APPDATA%\mcpreap\config.toml", "The user's config on Windows."),
];

/// The section ENVIRONMENT of every page.
pub const ENVIRONMENT: &[(&str, &str)] = &[
    ("MCPREAP_CONFIG", "The config file to read instead of the user's."),
    ("HOME, XDG_CONFIG_HOME", "Where the caller's configs are, mcpreap's and the hosts'."),
    ("USERPROFILE, APPDATA", "The same on Windows."),
    ("NO_COLOR", "Turns colour off unless --color=always is given."),
    ("COLUMNS", "The width of tables when the output is no terminal."),
];

pub const PAGES: &[Page] = &[
    Page {
        command: "mcpreap",
        description: &[
            "An MCP host starts each server as a child and talks to it over its stdin and stdout, the wire. mcpreap asks \
             the kernel whether anyone still holds the other end of that wire. By default it ends only what has \
             provably leaked. Where evidence is missing, it spares the process and says why.",
            "The usual proof is that nobody holds the other end of a server's stdin or of its stdout. A closed stdin alone \
             is enough when the npm that launched the server is gone, and for a container when no docker run or podman run \
             that could be its client is in use. A browser or language server that only an MCP server starts is ended too, \
             once that server is gone and nobody is connected to it.",
            "A server is orphaned (provably leaked), suspect (looks abandoned, without proof), active (in use), unknown \
             (its wire cannot be read), a service (has no stdio client by design) or a zombie (already dead).",
            "Windows has no signals. There, TERM in these pages means Ctrl+C, which is sent only to a console whose \
             processes are all to be ended, and KILL means termination. Windows has no process groups or zombies either.",
        ],
        examples: &[
            ("See what is running", "mcpreap"),
            ("See what a sweep would end", "mcpreap sweep --dry-run"),
            ("End every provable leak", "mcpreap sweep"),
            ("End leaks as they appear, from now on", "mcpreap setup --service"),
            ("Check that mcpreap works on this machine", "mcpreap doctor"),
        ],
        statuses: &[DONE, SURVIVOR, REFUSED, LEAK],
    },
    Page {
        command: "list",
        description: &[
            "Prints a line for each host, with its PID, directory, terminal or profile and total, and below it a row for \
             each of its servers. Orphans come first, and then whatever uses the most memory. --sort gives one flat \
             table instead.",
            "A host's line also gives its own memory, and how long its terminal has had no input. For a host that is \
             stopped, has had no input for an hour, or has no terminal and a dead stdin, the list ends with the command \
             that frees its servers.",
            "Copies of one server under one host and in one directory are folded into one row, which --verbose unfolds. \
             MEM is the anonymous memory and swap of the whole tree, and CPU is its average use since it started.",
        ],
        examples: &[
            ("Show every copy of one server, with its details", "mcpreap list playwright --verbose"),
            ("Show one flat table, the largest server first", "mcpreap list --sort memory"),
            (
                "Fail on an orphan, or on more than five copies of a server",
                "mcpreap list --check --max-copies 5",
            ),
        ],
        statuses: &[DONE, NO_HOST, REFUSED, LEAK],
    },
    Page {
        command: "tree",
        description: &[
            "Prints each host with its servers, their process groups and their processes. A group that is shared with a \
             host or with the caller is marked: a signal to that group would reach them too.",
        ],
        examples: &[(
            "Show the tree of every copy of one server",
            "mcpreap tree --server playwright --verbose",
        )],
        statuses: &[DONE, NO_HOST, REFUSED],
    },
    Page {
        command: "top",
        description: &[
            "Shows the groups of list on the whole terminal, and scans again after each interval. CPU is the use since \
             the previous scan, and IDLE is how long top has seen no thread of the tree run. The keys are on the screen.",
            "Space marks a server or a session, and o marks all orphans. Then x shows the plan of a sweep of exactly \
             those servers, and y carries it out. A mark on a server that is no orphan stands for the --include-* option \
             that it needs, and the question says so. Protect rules hold, and a session's host is left running.",
        ],
        examples: &[
            ("Find the session that holds the memory", "mcpreap top"),
            ("Follow one host's servers closely", "mcpreap top --host claude-code --interval 1s"),
        ],
        statuses: &[
            ("0", "It was quit, or told to stop."),
            ("1", "A target of a sweep survived or was denied, or --host-pid named no process."),
            ("2", "Bad usage, a bad mcpreap config, or no terminal."),
        ],
    },
    Page {
        command: "classify",
        description: &[
            "Prints the role, name and state of each process, the evidence for them, and why a sweep would end or spare it.",
        ],
        examples: &[
            ("Why is this process spared?", "mcpreap classify 4242"),
            ("Would this command be recognised as a server?", "mcpreap classify -- uvx mcp-server-git"),
        ],
        statuses: &[DONE, NO_PROCESS, REFUSED],
    },
    Page {
        command: "snapshot",
        description: &[
            "With a PID, prints its children over all of its threads, each with its role, and a server with its name and \
             state. Without one, prints every server \
             with its host and ancestors. The saved file is always redacted, and is valid until the next boot.",
        ],
        examples: &[
            ("What has this gateway started?", "mcpreap snapshot 4242 --recursive"),
            ("Mark the start of a CI job", "mcpreap snapshot --output before.json"),
        ],
        statuses: &[DONE, NO_PROCESS, REFUSED],
    },
    Page {
        command: "sweep",
        description: &[
            "Ends the trees of the selected orphans: TERM to every process, one grace period, then KILL. It then scans \
             again for what they forked meanwhile. A server's container is stopped by Docker or Podman. No signal goes to a process group, to PID 1 or to an ancestor of mcpreap.",
            "Different selection options narrow each other, and a repeated one widens. Selecting never overrides a state: \
             only the --include-* options do. They ask first, or need --yes without a terminal, and --include-active and \
             --include-services need a selection.",
        ],
        examples: &[
            ("See the plan for one server", "mcpreap sweep --server foo --dry-run"),
            ("End a stuck server that is still held", "mcpreap sweep --pid 4242 --include-active"),
        ],
        statuses: &[DONE, SURVIVOR, REFUSED, LEAK],
    },
    Page {
        command: "setup",
        description: &[
            "Finds every stdio entry in your own host configs, shows the change, asks, and puts mcpreap wrap in front of \
             each. The rest of each file stays byte for byte. A project's file is changed only if --host-config names it.",
            "The servers then need mcpreap to start, so run it with --undo before you uninstall. With --service it changes \
             no config, and installs and starts a systemd user service, a launchd agent or a scheduled task that runs mcpreap watch --sweep. \
             The service gets the config that setup has read, and each --host-config.",
        ],
        examples: &[
            ("See what setup would change", "mcpreap setup --dry-run"),
            ("Wrap all of one host's servers but one", "mcpreap setup --host codex --exclude foo"),
            ("Unwrap the servers again", "mcpreap setup --undo"),
        ],
        statuses: &[
            DONE,
            ("1", "A file was left as it is, the answer was no, or the service could not be set up."),
            ("2", "Bad usage, a bad mcpreap config, or no terminal to ask on. Nothing was changed."),
        ],
    },
    Page {
        command: "doctor",
        description: &[
            "Checks mcpreap's config, your hosts' configs, the wrapped entries, running servers that still need their \
             host's restart, and the user service. Each problem comes with the command that mends it. It changes \
             nothing, and prints no argument, variable or URL of a server, so its output can go into a bug report.",
            "It also starts a small leak of its own, and shows that this machine's back end spares it while it is held, \
             proves it afterwards and ends it. No other process is signalled.",
        ],
        examples: &[
            ("Check this machine", "mcpreap doctor"),
            ("Print only the problems", "mcpreap doctor --quiet"),
        ],
        statuses: &[
            ("0", "No problem was found. Notes do not count."),
            ("1", "There is a problem, or a signal interrupted the test leak."),
            ("2", "Bad usage."),
        ],
    },
    Page {
        command: "wrap",
        description: &[
            "Use it as a server's command in a host's config. The server gets stdin and stdout directly, and each \
             of the client's signals once, KILL included. After the client's TERM the server has the grace period (5s) \
             to exit. When its input closes or its client dies, it has the linger time, and then gets TERM.",
            "Whatever the server leaves gets TERM and then KILL. Shared backends and the user's programs are left \
             running. If the command is docker run or podman run, its container is stopped too.",
            "If mcpreap's config is broken, wrap warns, starts the server and ends nothing by itself.",
        ],
        examples: &[("As the command in a host's config", "mcpreap wrap --name git -- uvx mcp-server-git")],
        statuses: &[OF_COMMAND, OWN_ERROR, NOT_RUNNABLE, NOT_FOUND],
    },
    Page {
        command: "run",
        description: &[
            "Runs the command and adopts whatever it leaves behind. When the command ends, its servers have one grace \
             period to exit by themselves, and the leaked ones are then ended. Services, servers whose host lives on and \
             other leftovers are only named, unless --all is given. Even --all leaves shared backends, the user's programs \
             and whatever is protected. It reports on stderr, and works as a container's PID 1.",
            "TERM, or an INT that is not from the terminal, cancels the job. After such an INT, --report is written \
             within 9 seconds.",
        ],
        examples: &[
            ("Fail a test run that leaks", "mcpreap run --check -- pytest"),
            ("Also end the services and other programs that a job leaves", "mcpreap run --all -- make e2e"),
        ],
        statuses: &[
            OF_COMMAND,
            ("3", "With --check, the command passed but leaked."),
            OWN_ERROR,
            NOT_RUNNABLE,
            NOT_FOUND,
        ],
    },
    Page {
        command: "watch",
        description: &[
            "Prints a line for each server that starts, ends or changes state, and one warning for each pile of copies. \
             It picks up changed configs. While mcpreap's own config is broken it goes on reporting, and ends nothing.",
            "It remembers each server's tree while that is whole. So it can prove leaks that a sweep cannot, such as \
             a server whose start script is gone, or the language server of a server that has exited.",
        ],
        examples: &[
            ("Keep a workstation clean", "mcpreap watch --sweep"),
            ("Feed a log collector", "mcpreap watch --json --interval 1m"),
        ],
        statuses: &[
            (
                "0",
                "It was told to stop, its reader left, or the host of --host-pid and its servers have ended.",
            ),
            NO_HOST,
            REFUSED,
        ],
    },
    Page {
        command: "configs",
        description: &[
            "Prints each host's config that was found, the servers that it declares, which are wrapped, and how many copies of \
             each are running. An entry whose mcpreap is gone is marked \"cannot start\".",
        ],
        examples: &[("Check how one file is read", "mcpreap configs --no-config --host-config mcp.json")],
        statuses: &[DONE, REFUSED],
    },
    Page {
        command: "completions",
        description: &[
            "Prints a completion script. After --server and --exclude it offers the names on this machine.",
        ],
        examples: &[
            ("Turn on completion in the running bash", "source <(mcpreap completions bash)"),
            ("The same in PowerShell", "mcpreap completions powershell | Out-String | Invoke-Expression"),
        ],
        statuses: &[DONE, REFUSED],
    },
    Page {
        command: "man",
        description: &["Prints a man page, or writes all of them into a folder."],
        examples: &[("Read a page without installing it", "mcpreap man sweep | man -l -")],
        statuses: &[DONE, REFUSED],
    },
];

pub fn page(command: &str) -> Option<&'static Page> {
    PAGES.iter().find(|page| page.command == command)
}

impl Page {
    /// Returns the examples as the last section of `--help`.
    pub fn examples_as_help(&self) -> String {
        let examples: Vec<String> =
            self.examples.iter().map(|(purpose, line)| format!("  # {purpose}\n  {line}")).collect();
        format!("Examples:\n{}", examples.join("\n"))
    }
}
