# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_mcpreap_global_optspecs
    string join \n json v/verbose q/quiet color= show-secrets config= host-config= no-config backend= h/help V/version
end

function __fish_mcpreap_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_mcpreap_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_mcpreap_using_subcommand
    set -l cmd (__fish_mcpreap_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c mcpreap -n "__fish_mcpreap_needs_command" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s V -l version -d 'Print version'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "list" -d 'Show each MCP server and its state (the default)'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "tree" -d 'Show the servers as trees: host, process group, process'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "classify" -d 'Explain what a process or a command line is'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "snapshot" -d 'Show a process\'s children, or record every server'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "sweep" -d 'End the trees of leaked servers'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "setup" -d 'Put wrap in front of every server in your hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "wrap" -d 'Run one server so that it cannot leak'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "run" -d 'Run a host or a CI job, then end what it leaked'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "watch" -d 'Report changes as they happen, and optionally end orphans'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "configs" -d 'Show the hosts\' config files and their servers'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "man" -d 'Print a man page'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l max-copies -d 'Also if one host holds more than N copies in one directory' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l sort -d 'One flat table in this order' -r -f -a "state\t''
name\t''
pid\t''
host\t''
processes\t''
memory\t''
cpu\t''
age\t''
copies\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s s -l server -d 'By configured name, package or binary; or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l exclude -d 'All but this server' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l host -d 'By live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l host-pid -d 'One host\'s servers; "self" is the caller\'s' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l scope -d 'By gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s p -l pid -d 'The server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s u -l user -d 'By owner' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l under -d 'By working directory' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l cgroup -d 'By cgroup; "self" is the caller\'s' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l older-than -d 'By age' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l since-snapshot -d 'Started after that snapshot' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l idle-for -d 'No CPU use and no I/O while sampled this long' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l keep-newest -d 'All but the newest N copies of each server' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l check -d 'Exit 3 if there is an orphan'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l sort -d 'One flat table in this order' -r -f -a "state\t''
name\t''
pid\t''
host\t''
processes\t''
memory\t''
cpu\t''
age\t''
copies\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s s -l server -d 'By configured name, package or binary; or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l exclude -d 'All but this server' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l host -d 'By live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l host-pid -d 'One host\'s servers; "self" is the caller\'s' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l scope -d 'By gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s p -l pid -d 'The server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s u -l user -d 'By owner' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l under -d 'By working directory' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l cgroup -d 'By cgroup; "self" is the caller\'s' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l older-than -d 'By age' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l since-snapshot -d 'Started after that snapshot' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l idle-for -d 'No CPU use and no I/O while sampled this long' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l keep-newest -d 'All but the newest N copies of each server' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s o -l output -d 'Save it, for --since-snapshot or a bug report' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s r -l recursive -d 'Show all below PID'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l grace -d 'From TERM to KILL [default: 2s; in wrap, 1s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l cleanup-timeout -d 'Give up on survivors after this [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l max-copies -d 'Also if one host holds more than N copies in one directory' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s s -l server -d 'By configured name, package or binary; or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l exclude -d 'All but this server' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l host -d 'By live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l host-pid -d 'One host\'s servers; "self" is the caller\'s' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l scope -d 'By gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s p -l pid -d 'The server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s u -l user -d 'By owner' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l under -d 'By working directory' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l cgroup -d 'By cgroup; "self" is the caller\'s' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l older-than -d 'By age' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l since-snapshot -d 'Started after that snapshot' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l idle-for -d 'No CPU use and no I/O while sampled this long' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l keep-newest -d 'All but the newest N copies of each server' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s n -l dry-run -d 'Print the plan and signal nothing'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l include-suspect -d 'Also end what only looks abandoned'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l include-active -d 'Also end selected servers that are in use'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l include-services -d 'Also end selected services'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s y -l yes -d 'Do not ask before an --include-* sweep'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l check -d 'Exit 3 if there is an orphan'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s s -l server -d 'Only this server, by name, package or binary; or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l exclude -d 'All but this server' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l host -d 'Only this host\'s configs' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l undo -d 'Take out what setup put in'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l service -d 'Install the user service for watch --sweep instead'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s n -l dry-run -d 'Show the change and write nothing'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s y -l yes -d 'Do not ask'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l name -d 'The name that list and --server know it by' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l scope -d 'A label for --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l linger -d 'Time to exit after end of input' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l grace -d 'From TERM to KILL [default: 2s; in wrap, 1s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l cleanup-timeout -d 'Give up on survivors after this [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l leak-exit-code -d 'The status for that' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l exclude -d 'Spare this server or program; a glob works' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l report -d 'Write what was found and done, as JSON' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l grace -d 'From TERM to KILL [default: 2s; in wrap, 1s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l cleanup-timeout -d 'Give up on survivors after this [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l check -d 'Fail if the command passed but leaked'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l all -d 'Also end services and all other leftovers'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l interval -d 'Time between looks' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l settle -d 'For how long [default: two intervals]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l max-copies -d 'Warn of more copies under one host' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l grace -d 'From TERM to KILL [default: 2s; in wrap, 1s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l cleanup-timeout -d 'Give up on survivors after this [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s s -l server -d 'By configured name, package or binary; or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l exclude -d 'All but this server' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l host -d 'By live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l host-pid -d 'One host\'s servers; "self" is the caller\'s' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l scope -d 'By gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s p -l pid -d 'The server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s u -l user -d 'By owner' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l under -d 'By working directory' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l cgroup -d 'By cgroup; "self" is the caller\'s' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l older-than -d 'By age' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l since-snapshot -d 'Started after that snapshot' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l idle-for -d 'No CPU use and no I/O while sampled this long' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l keep-newest -d 'All but the newest N copies of each server' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l sweep -d 'End servers that stay orphaned'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l names -d 'Print the server names that the scripts offer'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l dir -d 'Write every page into this folder instead' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l config -d 'mcpreap\'s own config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l host-config -d 'Also read this host\'s config file' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l backend -d 'procfs (Linux), libproc (macOS) or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l json -d 'Print JSON instead of tables'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -s v -l verbose -d 'Show every copy, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l no-config -d 'Search for no config, ours or a host\'s'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "list" -d 'Show each MCP server and its state (the default)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "tree" -d 'Show the servers as trees: host, process group, process'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "classify" -d 'Explain what a process or a command line is'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "snapshot" -d 'Show a process\'s children, or record every server'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "sweep" -d 'End the trees of leaked servers'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "setup" -d 'Put wrap in front of every server in your hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "wrap" -d 'Run one server so that it cannot leak'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "run" -d 'Run a host or a CI job, then end what it leaked'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "watch" -d 'Report changes as they happen, and optionally end orphans'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "configs" -d 'Show the hosts\' config files and their servers'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "man" -d 'Print a man page'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree classify snapshot sweep setup wrap run watch configs completions man help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
