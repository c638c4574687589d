
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'mcpreap' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $previous = $commandAst.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursorPosition } | Select-Object -Last 1
    if ("$previous" -cin '-s', '--server', '--exclude') {
        $typed = $wordToComplete.Trim('"', "'")
        return mcpreap completions --names 2>$null | Where-Object { $_.StartsWith($typed) } | ForEach-Object {
            # Unquoted, a leading "@" would name a variable.
            [CompletionResult]::new(($_ -replace '^@.*', '"$0"'), $_, [CompletionResultType]::ParameterValue, $_)
        }
    }

    $commandElements = $commandAst.CommandElements
    $command = @(
        'mcpreap'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'mcpreap' {
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'Show each MCP server and its state (the default)')
            [CompletionResult]::new('tree', 'tree', [CompletionResultType]::ParameterValue, 'Show each host''s servers as trees of processes')
            [CompletionResult]::new('top', 'top', [CompletionResultType]::ParameterValue, 'Show the servers live, and end the ones that you mark')
            [CompletionResult]::new('classify', 'classify', [CompletionResultType]::ParameterValue, 'Explain what a process or a command line is')
            [CompletionResult]::new('snapshot', 'snapshot', [CompletionResultType]::ParameterValue, 'Show a process''s children, or record every server')
            [CompletionResult]::new('sweep', 'sweep', [CompletionResultType]::ParameterValue, 'End the trees of leaked servers')
            [CompletionResult]::new('setup', 'setup', [CompletionResultType]::ParameterValue, 'Put "mcpreap wrap" before each server in your hosts'' configs')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Check the configs, the user service and leak detection')
            [CompletionResult]::new('wrap', 'wrap', [CompletionResultType]::ParameterValue, 'Run one server, and end its tree when its client leaves')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Run a host or a CI job, then end what it leaked')
            [CompletionResult]::new('watch', 'watch', [CompletionResultType]::ParameterValue, 'Report servers as they change, and optionally end orphans')
            [CompletionResult]::new('configs', 'configs', [CompletionResultType]::ParameterValue, 'Show the hosts'' config files and their servers')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a shell''s completion script')
            [CompletionResult]::new('man', 'man', [CompletionResultType]::ParameterValue, 'Print a man page')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'mcpreap;list' {
            [CompletionResult]::new('--max-copies', '--max-copies', [CompletionResultType]::ParameterName, 'Exit 3 on an orphan, or if one host holds more than N copies of a server in one directory')
            [CompletionResult]::new('--sort', '--sort', [CompletionResultType]::ParameterName, 'Sort the servers by KEY (list then prints one flat table)')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out the server with this name or glob')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'Select by live host, or by an orphan''s config')
            [CompletionResult]::new('--host-pid', '--host-pid', [CompletionResultType]::ParameterName, 'Select by host''s PID; "self" is your own host')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'Select by gateway profile, or by wrap --scope')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('--pid', '--pid', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('-u', '-u', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--under', '--under', [CompletionResultType]::ParameterName, 'Select servers that work in or below DIR')
            [CompletionResult]::new('--cgroup', '--cgroup', [CompletionResultType]::ParameterName, 'Select by Linux cgroup; "self" is your own')
            [CompletionResult]::new('--older-than', '--older-than', [CompletionResultType]::ParameterName, 'Select servers that are older than TIME')
            [CompletionResult]::new('--since-snapshot', '--since-snapshot', [CompletionResultType]::ParameterName, 'Select servers started after snapshot FILE')
            [CompletionResult]::new('--idle-for', '--idle-for', [CompletionResultType]::ParameterName, 'Wait TIME, and select servers that stayed idle')
            [CompletionResult]::new('--keep-newest', '--keep-newest', [CompletionResultType]::ParameterName, 'Select all but each server''s newest N copies')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'Exit 3 if a selected server is orphaned')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;tree' {
            [CompletionResult]::new('--sort', '--sort', [CompletionResultType]::ParameterName, 'Sort the servers by KEY (list then prints one flat table)')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out the server with this name or glob')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'Select by live host, or by an orphan''s config')
            [CompletionResult]::new('--host-pid', '--host-pid', [CompletionResultType]::ParameterName, 'Select by host''s PID; "self" is your own host')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'Select by gateway profile, or by wrap --scope')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('--pid', '--pid', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('-u', '-u', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--under', '--under', [CompletionResultType]::ParameterName, 'Select servers that work in or below DIR')
            [CompletionResult]::new('--cgroup', '--cgroup', [CompletionResultType]::ParameterName, 'Select by Linux cgroup; "self" is your own')
            [CompletionResult]::new('--older-than', '--older-than', [CompletionResultType]::ParameterName, 'Select servers that are older than TIME')
            [CompletionResult]::new('--since-snapshot', '--since-snapshot', [CompletionResultType]::ParameterName, 'Select servers started after snapshot FILE')
            [CompletionResult]::new('--idle-for', '--idle-for', [CompletionResultType]::ParameterName, 'Wait TIME, and select servers that stayed idle')
            [CompletionResult]::new('--keep-newest', '--keep-newest', [CompletionResultType]::ParameterName, 'Select all but each server''s newest N copies')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;top' {
            [CompletionResult]::new('--interval', '--interval', [CompletionResultType]::ParameterName, 'Time between scans')
            [CompletionResult]::new('--grace', '--grace', [CompletionResultType]::ParameterName, 'Time to exit before being killed [default: 2s]')
            [CompletionResult]::new('--cleanup-timeout', '--cleanup-timeout', [CompletionResultType]::ParameterName, 'Time limit for ending processes [default: 15s]')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out the server with this name or glob')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'Select by live host, or by an orphan''s config')
            [CompletionResult]::new('--host-pid', '--host-pid', [CompletionResultType]::ParameterName, 'Select by host''s PID; "self" is your own host')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'Select by gateway profile, or by wrap --scope')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('--pid', '--pid', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('-u', '-u', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--under', '--under', [CompletionResultType]::ParameterName, 'Select servers that work in or below DIR')
            [CompletionResult]::new('--cgroup', '--cgroup', [CompletionResultType]::ParameterName, 'Select by Linux cgroup; "self" is your own')
            [CompletionResult]::new('--older-than', '--older-than', [CompletionResultType]::ParameterName, 'Select servers that are older than TIME')
            [CompletionResult]::new('--since-snapshot', '--since-snapshot', [CompletionResultType]::ParameterName, 'Select servers started after snapshot FILE')
            [CompletionResult]::new('--idle-for', '--idle-for', [CompletionResultType]::ParameterName, 'Wait TIME, and select servers that stayed idle')
            [CompletionResult]::new('--keep-newest', '--keep-newest', [CompletionResultType]::ParameterName, 'Select all but each server''s newest N copies')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;classify' {
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;snapshot' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Save the snapshot to FILE, for --since-snapshot or a bug report')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Save the snapshot to FILE, for --since-snapshot or a bug report')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('-r', '-r', [CompletionResultType]::ParameterName, 'Show all descendants of PID, not only its children')
            [CompletionResult]::new('--recursive', '--recursive', [CompletionResultType]::ParameterName, 'Show all descendants of PID, not only its children')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;sweep' {
            [CompletionResult]::new('--grace', '--grace', [CompletionResultType]::ParameterName, 'Time to exit before being killed [default: 2s]')
            [CompletionResult]::new('--cleanup-timeout', '--cleanup-timeout', [CompletionResultType]::ParameterName, 'Time limit for ending processes [default: 15s]')
            [CompletionResult]::new('--max-copies', '--max-copies', [CompletionResultType]::ParameterName, 'Exit 3 on an orphan, or if one host holds more than N copies of a server in one directory')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out the server with this name or glob')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'Select by live host, or by an orphan''s config')
            [CompletionResult]::new('--host-pid', '--host-pid', [CompletionResultType]::ParameterName, 'Select by host''s PID; "self" is your own host')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'Select by gateway profile, or by wrap --scope')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('--pid', '--pid', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('-u', '-u', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--under', '--under', [CompletionResultType]::ParameterName, 'Select servers that work in or below DIR')
            [CompletionResult]::new('--cgroup', '--cgroup', [CompletionResultType]::ParameterName, 'Select by Linux cgroup; "self" is your own')
            [CompletionResult]::new('--older-than', '--older-than', [CompletionResultType]::ParameterName, 'Select servers that are older than TIME')
            [CompletionResult]::new('--since-snapshot', '--since-snapshot', [CompletionResultType]::ParameterName, 'Select servers started after snapshot FILE')
            [CompletionResult]::new('--idle-for', '--idle-for', [CompletionResultType]::ParameterName, 'Wait TIME, and select servers that stayed idle')
            [CompletionResult]::new('--keep-newest', '--keep-newest', [CompletionResultType]::ParameterName, 'Select all but each server''s newest N copies')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Print the plan and signal nothing')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the plan and signal nothing')
            [CompletionResult]::new('--include-suspect', '--include-suspect', [CompletionResultType]::ParameterName, 'Also end suspects: servers that look abandoned')
            [CompletionResult]::new('--include-active', '--include-active', [CompletionResultType]::ParameterName, 'Also end selected servers that are in use')
            [CompletionResult]::new('--include-services', '--include-services', [CompletionResultType]::ParameterName, 'Also end selected services, such as HTTP servers')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before an --include-* sweep')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before an --include-* sweep')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'Exit 3 if a selected server is orphaned')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;setup' {
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'Change only this server (name, package, binary or glob). Unless NAME is a glob, it is wrapped even if setup would skip it')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'Change only this server (name, package, binary or glob). Unless NAME is a glob, it is wrapped even if setup would skip it')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave this server''s entry as it is')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'Change only this host''s configs')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--undo', '--undo', [CompletionResultType]::ParameterName, 'Unwrap the servers that setup wrapped, or with --service remove the service')
            [CompletionResult]::new('--service', '--service', [CompletionResultType]::ParameterName, 'Install a user service that runs "mcpreap watch --sweep", and change no config')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Show each entry before and after, and write nothing')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show each entry before and after, and write nothing')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Make the changes without asking')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Make the changes without asking')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;doctor' {
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;wrap' {
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'Name the server, for list and --server')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'Label the server, for --scope in list and sweep')
            [CompletionResult]::new('--linger', '--linger', [CompletionResultType]::ParameterName, 'Time that the server gets to exit after its input closes or its client dies')
            [CompletionResult]::new('--grace', '--grace', [CompletionResultType]::ParameterName, 'Time to exit before being killed')
            [CompletionResult]::new('--cleanup-timeout', '--cleanup-timeout', [CompletionResultType]::ParameterName, 'Time limit for ending processes [default: 15s]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;run' {
            [CompletionResult]::new('--leak-exit-code', '--leak-exit-code', [CompletionResultType]::ParameterName, 'Exit with N when --check finds a leak')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Spare the server or program with this name or glob')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Write what was found and ended to FILE, as JSON')
            [CompletionResult]::new('--grace', '--grace', [CompletionResultType]::ParameterName, 'Time to exit before being killed [default: 2s]')
            [CompletionResult]::new('--cleanup-timeout', '--cleanup-timeout', [CompletionResultType]::ParameterName, 'Time limit for ending processes [default: 15s]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'Exit 3 if the command passed but leaked')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'End services and other leftovers as well as leaked servers, but not shared backends or your own programs')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;watch' {
            [CompletionResult]::new('--interval', '--interval', [CompletionResultType]::ParameterName, 'Time between two scans of the processes')
            [CompletionResult]::new('--settle', '--settle', [CompletionResultType]::ParameterName, 'Time that a server must stay orphaned before --sweep ends it [default: two intervals]')
            [CompletionResult]::new('--max-copies', '--max-copies', [CompletionResultType]::ParameterName, 'Warn if one host holds more than N copies of a server in one directory')
            [CompletionResult]::new('--grace', '--grace', [CompletionResultType]::ParameterName, 'Time to exit before being killed [default: 2s]')
            [CompletionResult]::new('--cleanup-timeout', '--cleanup-timeout', [CompletionResultType]::ParameterName, 'Time limit for ending processes [default: 15s]')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'Select by name, package or binary; globs work')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out the server with this name or glob')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'Select by live host, or by an orphan''s config')
            [CompletionResult]::new('--host-pid', '--host-pid', [CompletionResultType]::ParameterName, 'Select by host''s PID; "self" is your own host')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'Select by gateway profile, or by wrap --scope')
            [CompletionResult]::new('-p', '-p', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('--pid', '--pid', [CompletionResultType]::ParameterName, 'Select the server that PID belongs to')
            [CompletionResult]::new('-u', '-u', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'Select the servers that USER owns')
            [CompletionResult]::new('--under', '--under', [CompletionResultType]::ParameterName, 'Select servers that work in or below DIR')
            [CompletionResult]::new('--cgroup', '--cgroup', [CompletionResultType]::ParameterName, 'Select by Linux cgroup; "self" is your own')
            [CompletionResult]::new('--older-than', '--older-than', [CompletionResultType]::ParameterName, 'Select servers that are older than TIME')
            [CompletionResult]::new('--since-snapshot', '--since-snapshot', [CompletionResultType]::ParameterName, 'Select servers started after snapshot FILE')
            [CompletionResult]::new('--idle-for', '--idle-for', [CompletionResultType]::ParameterName, 'Wait TIME, and select servers that stayed idle')
            [CompletionResult]::new('--keep-newest', '--keep-newest', [CompletionResultType]::ParameterName, 'Select all but each server''s newest N copies')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--sweep', '--sweep', [CompletionResultType]::ParameterName, 'End servers that stay orphaned for the --settle time')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;configs' {
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;completions' {
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--names', '--names', [CompletionResultType]::ParameterName, 'Print the server names that the completion scripts offer')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;man' {
            [CompletionResult]::new('--dir', '--dir', [CompletionResultType]::ParameterName, 'Write all man pages into DIR, and print none')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'Use colour: auto, always or never')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read mcpreap''s own config from FILE')
            [CompletionResult]::new('--host-config', '--host-config', [CompletionResultType]::ParameterName, 'Read FILE as one more MCP host''s config')
            [CompletionResult]::new('--backend', '--backend', [CompletionResultType]::ParameterName, 'How to read processes: procfs, libproc, windows or portable')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON instead of text')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show every copy of each server, with its details')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print only what went wrong')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Do not redact secrets in command lines')
            [CompletionResult]::new('--no-config', '--no-config', [CompletionResultType]::ParameterName, 'Search for neither mcpreap''s nor hosts'' configs')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'mcpreap;help' {
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'Show each MCP server and its state (the default)')
            [CompletionResult]::new('tree', 'tree', [CompletionResultType]::ParameterValue, 'Show each host''s servers as trees of processes')
            [CompletionResult]::new('top', 'top', [CompletionResultType]::ParameterValue, 'Show the servers live, and end the ones that you mark')
            [CompletionResult]::new('classify', 'classify', [CompletionResultType]::ParameterValue, 'Explain what a process or a command line is')
            [CompletionResult]::new('snapshot', 'snapshot', [CompletionResultType]::ParameterValue, 'Show a process''s children, or record every server')
            [CompletionResult]::new('sweep', 'sweep', [CompletionResultType]::ParameterValue, 'End the trees of leaked servers')
            [CompletionResult]::new('setup', 'setup', [CompletionResultType]::ParameterValue, 'Put "mcpreap wrap" before each server in your hosts'' configs')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Check the configs, the user service and leak detection')
            [CompletionResult]::new('wrap', 'wrap', [CompletionResultType]::ParameterValue, 'Run one server, and end its tree when its client leaves')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Run a host or a CI job, then end what it leaked')
            [CompletionResult]::new('watch', 'watch', [CompletionResultType]::ParameterValue, 'Report servers as they change, and optionally end orphans')
            [CompletionResult]::new('configs', 'configs', [CompletionResultType]::ParameterValue, 'Show the hosts'' config files and their servers')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a shell''s completion script')
            [CompletionResult]::new('man', 'man', [CompletionResultType]::ParameterValue, 'Print a man page')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'mcpreap;help;list' {
            break
        }
        'mcpreap;help;tree' {
            break
        }
        'mcpreap;help;top' {
            break
        }
        'mcpreap;help;classify' {
            break
        }
        'mcpreap;help;snapshot' {
            break
        }
        'mcpreap;help;sweep' {
            break
        }
        'mcpreap;help;setup' {
            break
        }
        'mcpreap;help;doctor' {
            break
        }
        'mcpreap;help;wrap' {
            break
        }
        'mcpreap;help;run' {
            break
        }
        'mcpreap;help;watch' {
            break
        }
        'mcpreap;help;configs' {
            break
        }
        'mcpreap;help;completions' {
            break
        }
        'mcpreap;help;man' {
            break
        }
        'mcpreap;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
