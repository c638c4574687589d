//! The prose of mcpreap.toml(5). A test checks that it has every key that the config accepts.

/// A key of the config, and its meaning.
type Key = (&'static str, &'static str);

pub const DESCRIPTION: &[&str] = &[
    "mcpreap reads /etc/mcpreap/config.toml, and then the first of: the file given with --config, the file named by \
     MCPREAP_CONFIG, and the user's file. Lists add up. For a duration the later file wins, and an option wins over both.",
    "The syntax is TOML. A broken file or an unknown key stops mcpreap before any signal, because ignoring it could \
     drop a protect rule.",
    "A key is optional unless it is marked as required. A key that is true or false is false by default.",
];

/// The heading and the keys of each of the config's tables.
pub const SECTIONS: &[(&str, &[Key])] = &[
    ("KEYS", TOP_LEVEL),
    ("KEYS OF PROTECT", PROTECT),
    ("KEYS OF SERVER", SERVER),
    ("KEYS OF HOST", HOST),
    ("KEYS OF HOST.PROFILES", PROFILES),
    ("KEYS OF HOST.WRAPPING", WRAPPING),
    ("KEYS OF HOST.WRAPPING.SYNCED", SYNCED),
];

/// Each example's purpose and its line.
pub const EXAMPLES: &[(&str, &str)] = &[
    (
        "Never end billing-db, nor anything that the user nobody runs below /srv",
        "protect = [\"billing-db\", { user = \"nobody\", under = \"/srv\" }]",
    ),
    (
        "Declare that acme bridge is a server",
        "server = [{ programs = [\"acme\"], subcommands = [\"bridge\"] }]",
    ),
    (
        "Add a host and its config file",
        "host = [{ name = \"studio\", programs = [\"studiod\"], user = [\"~/.studio/tools.yaml\"] }]",
    ),
];

const TOP_LEVEL: &[Key] = &[
    ("version", "The format of the file, which is 1."),
    (
        "grace",
        "The default for --grace, the time between TERM and KILL, such as \"5s\". It does not apply to wrap.",
    ),
    (
        "cleanup_timeout",
        "The default for --cleanup-timeout, the time limit for ending processes, such as \"30s\".",
    ),
    (
        "protect",
        "A list of rules for what is never ended, whatever the options. A rule is a name, or a table whose keys \
         must all match. A match on a server or its launcher spares the whole tree, and a match on a helper \
         spares it and all below it.",
    ),
    (
        "server",
        "The [[server]] tables. Each declares a program to be an MCP server, and whatever it matches is certain \
         to be one.",
    ),
    (
        "host",
        "The [[host]] tables. Each describes an MCP host: how to recognise its process, and where its configs \
         are.",
    ),
    (
        "gateway_child_markers",
        "A list of texts. A child of a host that has one of them in its arguments is the host's own worker, and \
         no MCP server.",
    ),
];

const PROTECT: &[Key] = &[
    (
        "name",
        "A glob for a server's configured name, a package or a program. Letter case counts. A rule that is a \
         plain string is a name.",
    ),
    ("command", "A glob for the whole command line, with a space between its words."),
    ("user", "The owner of the process, by number or by a name that must exist."),
    (
        "under",
        "A folder, as an absolute path or one below ~. The rule matches a process whose working directory is in \
         or below it, or cannot be read.",
    ),
];

const SERVER: &[Key] = &[
    (
        "programs",
        "A list of globs for the server's binaries, scripts, modules, packages or images. Required.",
    ),
    ("subcommands", "A list of subcommands. The program is a server only when it runs one of them."),
    ("needs_args", "A list of arguments. The program is a server only when it is given one of them."),
    (
        "value_flags",
        "A list of the program's flags that take one word, so that this word is not taken for a subcommand.",
    ),
    (
        "pair_flags",
        "A list of the program's flags that take two words, so that neither is taken for a subcommand.",
    ),
    (
        "switches",
        "A list of globs for the program's flags that take no value and are normal for the server. Such a flag \
         is no evidence that the program is doing something else.",
    ),
    (
        "takes_paths",
        "True if the program's operands are folders or names. A plain word among them is then not taken for a \
         subcommand.",
    ),
    (
        "runs_commands",
        "True if the server runs the user's commands. Its descendants that are not on its wire are then \
         suspects, which a plain sweep spares.",
    ),
    (
        "may_listen",
        "True if the server listens on a port even in stdio mode, as for OAuth or a dashboard. Listening then \
         does not keep it from being an orphan.",
    ),
    (
        "sockets",
        "A list of globs for the paths of Unix sockets on which the server listens for its own use. Unlike \
         may_listen, this does not let a server with an open port be an orphan.",
    ),
    ("always_stdio", "True if the server speaks over stdio whatever its arguments and variables say."),
    ("http_by_default", "True if the server serves HTTP unless it is told otherwise."),
    (
        "stdio_if_given_url",
        "True if the server is a gateway that listens for clients, but speaks over stdio when its first operand \
         is a URL.",
    ),
    ("http_args", "A list of arguments that make the server serve HTTP."),
    ("stdio_args", "A list of arguments that make the server speak over stdio."),
    ("http_variables", "A list of environment variables that make the server serve HTTP by being set."),
    (
        "stdio_variables",
        "A list of NAME=value pairs in the environment that make the server speak over stdio.",
    ),
];

const HOST: &[Key] = &[
    ("name", "The host's name, which --host takes. Required."),
    ("aliases", "A list of other names that --host takes for this host."),
    ("programs", "A list of globs for the name of the host's program."),
    (
        "executables",
        "A list of globs for the whole path of the host's executable, in exact case. They win over another host's \
         programs.",
    ),
    (
        "paths",
        "A list of fragments of the path of the host's executable or script. A process with one of them is this \
         host.",
    ),
    (
        "user",
        "A list of the host's config files for each user. In a path, ~ is the user's home, $NAME is a variable of \
         the user's processes, and * is any name.",
    ),
    ("system", "A list of the host's config files for the whole machine."),
    ("project", "A list of the host's config files in a project, relative to the project's folder."),
    (
        "keys",
        "A list of the places where the host's configs keep their servers, besides mcpServers. A / separates \
         nested keys, as in \"agent/tools\".",
    ),
    ("plugins", "A list of the folders that hold the host's plugins."),
    (
        "plugin_prefix",
        "The prefix of a plugin's server. With one, such a server is named PREFIX:PLUGIN:SERVER.",
    ),
    ("document_flags", "A list of the host's flags whose value is a config's path or its JSON."),
    ("document_variables", "A list of the host's environment variables that hold a config's JSON."),
    ("toml_flags", "A list of the host's flags whose value is a key=value override of its config."),
    ("command_flags", "A list of the host's flags whose value is a server's command line."),
    (
        "profiles",
        "A table for a gateway that has several profiles, each with a home folder and a config of its own.",
    ),
    (
        "shared_if",
        "A list of globs. With such a word on its command line the host serves several sessions, so --host-pid \
         self refuses it.",
    ),
    (
        "managed_variables",
        "A list of the environment variables, among those in the paths under the key user, that name an \
         administrator's file. setup does not edit that file.",
    ),
    (
        "expands_tilde_in_args",
        "True if the host expands ~ in an entry's args. Only then does setup wrap a command that starts with ~, \
         since it moves the command into args.",
    ),
    (
        "literal_args",
        "True if the host expands no variables in an entry's args. Then setup does not wrap a command that has a \
         variable.",
    ),
    (
        "wrapping",
        "A table that says which of the host's entries setup skips, because wrap would break or weaken them.",
    ),
];

const PROFILES: &[Key] = &[
    (
        "folder",
        "The folder in the default profile's home that holds the home of each other profile. Required.",
    ),
    ("variable", "The environment variable that names the home in use. Required."),
    ("flags", "A list of the host's flags whose value is a profile's name. Required."),
    ("log", "The file in a profile's home to which its servers' stderr goes. Required."),
    (
        "ledger",
        "The file in the default profile's home in which the host records the processes that it starts.",
    ),
];

const WRAPPING: &[Key] = &[
    (
        "checked_commands",
        "A list of commands whose package the host checks for malware, which it would not do behind wrap.",
    ),
    ("searched_commands", "A list of commands that the host finds even if they are not on PATH."),
    ("searched_folders", "A list of folders besides PATH in which the host searches for any command."),
    ("adds_folder_to_path", "True if the host puts the command's folder on the server's PATH."),
    (
        "special_commands",
        "A list of commands, exactly as an entry writes them, that the host starts in a way of its own.",
    ),
    (
        "remote_if",
        "A table of an entry's fields and the values with which the host runs that entry on another machine, such \
         as { remote = \"true\" }.",
    ),
    (
        "synced",
        "A list of tables, one for each config that the host copies to other machines, which may lack mcpreap.",
    ),
    (
        "replaces_equal_plugin",
        "True if the host leaves out a plugin's server that has the same command line as one of the user's \
         entries.",
    ),
    (
        "permissions_on",
        "A list of the systems, such as \"macos\", on which the user's privacy permissions belong to the command \
         that the host starts.",
    ),
];

const SYNCED: &[Key] = &[
    ("file", "A glob for the last components of the config's path, such as \"User/mcp.json\". Required."),
    (
        "marker",
        "A path that exists while the host syncs the config, such as \"User/sync/mcp\". It starts in the same \
         folder as file. Required.",
    ),
];
