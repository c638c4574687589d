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

complete -c mcpreap -n "__fish_mcpreap_needs_command" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -s V -l version -d 'Print version'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "list" -d 'Show each MCP server and its state (the default)'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "tree" -d 'Show each host\'s servers as trees of processes'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "top" -d 'Show the servers live, and end the ones that you mark'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "classify" -d 'Explain what a process or a command line is'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "snapshot" -d 'Show a process\'s children, or record every server'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "sweep" -d 'End the trees of leaked servers'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "setup" -d 'Put "mcpreap wrap" before each server in your hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "doctor" -d 'Check the configs, the user service and leak detection'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "wrap" -d 'Run one server, and end its tree when its client leaves'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "run" -d 'Run a host or a CI job, then end what it leaked'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "watch" -d 'Report servers as they change, and optionally end orphans'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "configs" -d 'Show the hosts\' config files and their servers'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "man" -d 'Print a man page'
complete -c mcpreap -n "__fish_mcpreap_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l max-copies -d 'Exit 3 on an orphan, or if one host holds more than N copies of a server in one directory' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l sort -d 'Sort the servers by KEY (list then prints one flat table)' -r -f -a "state\t''
name\t''
pid\t''
host\t''
processes\t''
memory\t''
cpu\t''
age\t''
copies\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s s -l server -d 'Select by name, package or binary; globs work' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l exclude -d 'Leave out the server with this name or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l host -d 'Select by live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l host-pid -d 'Select by host\'s PID; "self" is your own host' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l scope -d 'Select by gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s p -l pid -d 'Select the server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s u -l user -d 'Select the servers that USER owns' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l under -d 'Select servers that work in or below DIR' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l cgroup -d 'Select by Linux cgroup; "self" is your own' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l older-than -d 'Select servers that are older than TIME' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l since-snapshot -d 'Select servers started after snapshot FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l idle-for -d 'Wait TIME, and select servers that stayed idle' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l keep-newest -d 'Select all but each server\'s newest N copies' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l check -d 'Exit 3 if a selected server is orphaned'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand list" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l sort -d 'Sort the servers by KEY (list then prints one flat table)' -r -f -a "state\t''
name\t''
pid\t''
host\t''
processes\t''
memory\t''
cpu\t''
age\t''
copies\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s s -l server -d 'Select by name, package or binary; globs work' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l exclude -d 'Leave out the server with this name or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l host -d 'Select by live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l host-pid -d 'Select by host\'s PID; "self" is your own host' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l scope -d 'Select by gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s p -l pid -d 'Select the server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s u -l user -d 'Select the servers that USER owns' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l under -d 'Select servers that work in or below DIR' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l cgroup -d 'Select by Linux cgroup; "self" is your own' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l older-than -d 'Select servers that are older than TIME' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l since-snapshot -d 'Select servers started after snapshot FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l idle-for -d 'Wait TIME, and select servers that stayed idle' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l keep-newest -d 'Select all but each server\'s newest N copies' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand tree" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l interval -d 'Time between scans' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l grace -d 'Time to exit before being killed [default: 2s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l cleanup-timeout -d 'Time limit for ending processes [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -s s -l server -d 'Select by name, package or binary; globs work' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l exclude -d 'Leave out the server with this name or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l host -d 'Select by live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l host-pid -d 'Select by host\'s PID; "self" is your own host' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l scope -d 'Select by gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -s p -l pid -d 'Select the server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -s u -l user -d 'Select the servers that USER owns' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l under -d 'Select servers that work in or below DIR' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l cgroup -d 'Select by Linux cgroup; "self" is your own' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l older-than -d 'Select servers that are older than TIME' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l since-snapshot -d 'Select servers started after snapshot FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l idle-for -d 'Wait TIME, and select servers that stayed idle' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l keep-newest -d 'Select all but each server\'s newest N copies' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand top" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand classify" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s o -l output -d 'Save the snapshot to FILE, for --since-snapshot or a bug report' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s r -l recursive -d 'Show all descendants of PID, not only its children'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand snapshot" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l grace -d 'Time to exit before being killed [default: 2s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l cleanup-timeout -d 'Time limit for ending processes [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l max-copies -d 'Exit 3 on an orphan, or if one host holds more than N copies of a server in one directory' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s s -l server -d 'Select by name, package or binary; globs work' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l exclude -d 'Leave out the server with this name or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l host -d 'Select by live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l host-pid -d 'Select by host\'s PID; "self" is your own host' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l scope -d 'Select by gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s p -l pid -d 'Select the server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s u -l user -d 'Select the servers that USER owns' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l under -d 'Select servers that work in or below DIR' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l cgroup -d 'Select by Linux cgroup; "self" is your own' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l older-than -d 'Select servers that are older than TIME' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l since-snapshot -d 'Select servers started after snapshot FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l idle-for -d 'Wait TIME, and select servers that stayed idle' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l keep-newest -d 'Select all but each server\'s newest N copies' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s n -l dry-run -d 'Print the plan and signal nothing'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l include-suspect -d 'Also end suspects: servers that look abandoned'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l include-active -d 'Also end selected servers that are in use'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l include-services -d 'Also end selected services, such as HTTP servers'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s y -l yes -d 'Do not ask before an --include-* sweep'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l check -d 'Exit 3 if a selected server is orphaned'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand sweep" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s s -l server -d 'Change only this server (name, package, binary or glob). Unless NAME is a glob, it is wrapped even if setup would skip it' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l exclude -d 'Leave this server\'s entry as it is' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l host -d 'Change only this host\'s configs' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l undo -d 'Unwrap the servers that setup wrapped, or with --service remove the service'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l service -d 'Install a user service that runs "mcpreap watch --sweep", and change no config'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s n -l dry-run -d 'Show each entry before and after, and write nothing'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s y -l yes -d 'Make the changes without asking'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand setup" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l name -d 'Name the server, for list and --server' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l scope -d 'Label the server, for --scope in list and sweep' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l linger -d 'Time that the server gets to exit after its input closes or its client dies' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l grace -d 'Time to exit before being killed' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l cleanup-timeout -d 'Time limit for ending processes [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand wrap" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l leak-exit-code -d 'Exit with N when --check finds a leak' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l exclude -d 'Spare the server or program with this name or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l report -d 'Write what was found and ended to FILE, as JSON' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l grace -d 'Time to exit before being killed [default: 2s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l cleanup-timeout -d 'Time limit for ending processes [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l check -d 'Exit 3 if the command passed but leaked'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l all -d 'End services and other leftovers as well as leaked servers, but not shared backends or your own programs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand run" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l interval -d 'Time between two scans of the processes' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l settle -d 'Time that a server must stay orphaned before --sweep ends it [default: two intervals]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l max-copies -d 'Warn if one host holds more than N copies of a server in one directory' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l grace -d 'Time to exit before being killed [default: 2s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l cleanup-timeout -d 'Time limit for ending processes [default: 15s]' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s s -l server -d 'Select by name, package or binary; globs work' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l exclude -d 'Leave out the server with this name or glob' -r -f -a '(mcpreap completions --names 2>/dev/null)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l host -d 'Select by live host, or by an orphan\'s config' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l host-pid -d 'Select by host\'s PID; "self" is your own host' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l scope -d 'Select by gateway profile, or by wrap --scope' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s p -l pid -d 'Select the server that PID belongs to' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s u -l user -d 'Select the servers that USER owns' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l under -d 'Select servers that work in or below DIR' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l cgroup -d 'Select by Linux cgroup; "self" is your own' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l older-than -d 'Select servers that are older than TIME' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l since-snapshot -d 'Select servers started after snapshot FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l idle-for -d 'Wait TIME, and select servers that stayed idle' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l keep-newest -d 'Select all but each server\'s newest N copies' -r
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l sweep -d 'End servers that stay orphaned for the --settle time'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand watch" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand configs" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l names -d 'Print the server names that the completion scripts offer'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand completions" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l dir -d 'Write all man pages into DIR, and print none' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l color -d 'Use colour: auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l config -d 'Read mcpreap\'s own config from FILE' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l host-config -d 'Read FILE as one more MCP host\'s config' -r -F
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l backend -d 'How to read processes: procfs, libproc, windows or portable' -r -f -a "procfs\t''
portable\t''
libproc\t''
windows\t''"
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l json -d 'Print JSON instead of text'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -s v -l verbose -d 'Show every copy of each server, with its details'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -s q -l quiet -d 'Print only what went wrong'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l show-secrets -d 'Do not redact secrets in command lines'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -l no-config -d 'Search for neither mcpreap\'s nor hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand man" -s h -l help -d 'Print help'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "list" -d 'Show each MCP server and its state (the default)'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "tree" -d 'Show each host\'s servers as trees of processes'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "top" -d 'Show the servers live, and end the ones that you mark'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "classify" -d 'Explain what a process or a command line is'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "snapshot" -d 'Show a process\'s children, or record every server'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "sweep" -d 'End the trees of leaked servers'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "setup" -d 'Put "mcpreap wrap" before each server in your hosts\' configs'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "doctor" -d 'Check the configs, the user service and leak detection'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "wrap" -d 'Run one server, and end its tree when its client leaves'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "run" -d 'Run a host or a CI job, then end what it leaked'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "watch" -d 'Report servers as they change, and optionally end orphans'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "configs" -d 'Show the hosts\' config files and their servers'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "man" -d 'Print a man page'
complete -c mcpreap -n "__fish_mcpreap_using_subcommand help; and not __fish_seen_subcommand_from list tree top classify snapshot sweep setup doctor wrap run watch configs completions man help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
