//! The prose that `--help` and the man pages have beyond the options.

pub struct Page {
    pub command: &'static str,
    pub description: &'static [&'static str],
    /// What for, and how.
    pub examples: &'static [(&'static str, &'static str)],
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

pub const FILES: &[(&str, &str)] = &[
    ("/etc/mcpreap/config.toml", "The machine's config. See mcpreap.toml(5)."),
    ("~/.config/mcpreap/config.toml", "The user's config, read in addition."),
];

pub const ENVIRONMENT: &[(&str, &str)] = &[
    ("MCPREAP_CONFIG", "The config file to read instead of the user's."),
    ("HOME, XDG_CONFIG_HOME", "Where the caller's configs are, mcpreap's and the hosts'."),
    ("NO_COLOR", "Turns colour off unless --color=always is given."),
    ("COLUMNS", "The width of tables when the output is no terminal."),
];

pub const CONFIG_DESCRIPTION: &[&str] = &[
    "mcpreap reads /etc/mcpreap/config.toml, and then the first of: the file given with --config, the file named by \
     MCPREAP_CONFIG, and the user's file. Lists add up. For a duration the later file wins, and an option wins over both.",
    "The syntax is TOML. A broken file or an unknown key stops mcpreap before any signal, because a protect rule that \
     is lost would end something.",
];

pub const CONFIG_KEYS: &[(&str, &str)] = &[
    ("version", "The format of the file: 1. Optional."),
    ("grace, cleanup_timeout", "Defaults for --grace and --cleanup-timeout, such as \"5s\"."),
    (
        "protect",
        "What is never ended: a list of names, or of tables whose fields must all hold. The fields are name (a glob for \
         a server or program), command (a glob for the whole command line), user, and under (a working directory).",
    ),
    (
        "[[server]]",
        "A further server. programs lists its binaries, scripts, modules, packages or images. Optional: subcommands, \
         needs_args, value_flags, pair_flags, switches, takes_paths, runs_commands, may_listen, always_stdio, \
         http_by_default, http_args, stdio_args, http_variables, stdio_variables, stdio_if_given_url.",
    ),
    (
        "[[host]]",
        "A further host. It has a name, and optionally aliases, programs, paths, the config paths user, system and \
         project, keys (the key paths in those files), plugins, plugin_prefix, document_flags, document_variables, \
         toml_flags, command_flags, profiles, shared_if, managed_variables, expands_tilde_in_args and literal_args.",
    ),
    ("gateway_child_markers", "Text in the arguments of a host's children that are no MCP servers."),
];

pub const CONFIG_EXAMPLES: &[(&str, &str)] = &[(
    "Never end one server, nor anything that user runs in that folder",
    "protect = [\"billing-db\", { user = \"nobody\", under = \"/srv\" }]",
)];

pub const PAGES: &[Page] = &[
    Page {
        command: "mcpreap",
        description: &[
            "An MCP host starts each server as a child and talks to it over its stdin and stdout, the wire. mcpreap asks \
             the kernel whether anyone still holds the other end of that wire, and by default ends a server only when \
             nobody does. Where evidence is missing, it spares the process and says why.",
            "A server is orphaned (provably leaked), suspect (looks abandoned, without proof), active (in use), unknown \
             (its wire cannot be read), a service (has no stdio client by design) or a zombie (already dead).",
        ],
        examples: &[
            ("See what is running", "mcpreap"),
            ("See what a sweep would end", "mcpreap sweep --dry-run"),
            ("End every provable leak", "mcpreap sweep"),
            ("Keep your servers from leaking again", "mcpreap setup"),
        ],
        statuses: &[DONE, SURVIVOR, REFUSED, LEAK],
    },
    Page {
        command: "list",
        description: &[
            "Prints a line for each host, with its PID, directory, terminal or profile and total, and below it a row for \
             each of its servers. Orphans come first, and then whatever uses the most memory. --sort gives one flat \
             table instead.",
            "Copies of one server under one host are folded into one row, which --verbose unfolds. \
             MEM is the anonymous memory and swap of the whole tree, and CPU is its average use since it started.",
        ],
        examples: &[
            ("Every copy of one server, with its details", "mcpreap list playwright --verbose"),
            ("One flat table, the largest first", "mcpreap list --sort memory"),
            ("Fail on an orphan or a pile of copies", "mcpreap list --check --max-copies 5"),
        ],
        statuses: &[DONE, NO_HOST, REFUSED, LEAK],
    },
    Page {
        command: "tree",
        description: &[
            "Prints each host with its servers, their process groups and their processes. A group that is shared with a \
             host or with the caller is marked: a signal to that group would reach them too.",
        ],
        examples: &[("Every copy of one server", "mcpreap tree --server playwright --verbose")],
        statuses: &[DONE, NO_HOST, REFUSED],
    },
    Page {
        command: "classify",
        description: &[
            "Prints the role, name and state of each process, the evidence for them, and why a sweep would end or spare it.",
        ],
        examples: &[
            ("Why is this process spared?", "mcpreap classify 4242"),
            ("Would this be recognised?", "mcpreap classify -- uvx mcp-server-git"),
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
            "Ends the trees of the selected orphans: TERM to every process, one grace period, then KILL. It then looks \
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
             no config, and installs and starts a systemd user service, or a launchd agent, that runs mcpreap watch --sweep.",
        ],
        examples: &[
            ("See the change", "mcpreap setup --dry-run"),
            ("Wrap all of one host's servers but one", "mcpreap setup --host codex --exclude foo"),
            ("Go back", "mcpreap setup --undo"),
        ],
        statuses: &[
            DONE,
            ("1", "A file was left as it is, the answer was no, or the service could not be set up."),
            ("2", "Bad usage, a bad mcpreap config, or no terminal to ask on. Nothing was changed."),
        ],
    },
    Page {
        command: "wrap",
        description: &[
            "Use it as a server's command in a host's config. The server gets stdin and stdout directly. When its input \
             closes or its client dies, it has the linger time to exit. After that, on TERM, or when the server exits, \
             every descendant gets TERM and, after the grace period, KILL. What is the user's is left running. If the \
             command is docker run or podman run, its container is stopped too.",
            "A KILL of wrap or of its group loses nothing: a second process, the keeper, carries on.",
        ],
        examples: &[("As the command in a host's config", "mcpreap wrap --name git -- uvx mcp-server-git")],
        statuses: &[OF_COMMAND, OWN_ERROR, NOT_RUNNABLE, NOT_FOUND],
    },
    Page {
        command: "run",
        description: &[
            "Runs the command and adopts whatever it leaves behind. When the command ends, its servers have one grace \
             period to exit by themselves, and the leaked ones are then ended. Services, servers whose host lives on and \
             other leftovers are only named. It reports on stderr, and works as a container's PID 1.",
            "TERM, or an INT that is not from the terminal, cancels the job. After such an INT, --report is written \
             within 9 seconds.",
        ],
        examples: &[
            ("Fail a test run that leaks", "mcpreap run --check -- pytest"),
            ("Leave nothing behind", "mcpreap run --all -- make e2e"),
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
             each are running.",
        ],
        examples: &[("Check how one file is read", "mcpreap configs --no-config --host-config mcp.json")],
        statuses: &[DONE, REFUSED],
    },
    Page {
        command: "completions",
        description: &[
            "Prints a completion script. After --server and --exclude it offers the names on this machine.",
        ],
        examples: &[("For the running bash", "source <(mcpreap completions bash)")],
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
    pub fn examples_as_help(&self) -> String {
        let examples: Vec<String> =
            self.examples.iter().map(|(purpose, line)| format!("  # {purpose}\n  {line}")).collect();
        format!("Examples:\n{}", examples.join("\n"))
    }
}
