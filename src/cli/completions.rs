//! The `completions` command. The scripts are clap's, changed to ask mcpreap for server names.

use anyhow::Result;

use super::args::Shell;
use super::context::Context;
use super::parse::definition;
use crate::report::notes::known_names;
use crate::survey::Request;

/// The bash function that completes a server's name, and leaves all else to clap's function.
const BASH_NAMES: &str = r#"
_mcpreap_with_names() {
    local pattern=' (-s|--server|--exclude)( +|=)([^ ]*)$' typed name
    if [[ ${COMP_LINE:0:COMP_POINT} =~ $pattern ]]; then
        typed=${BASH_REMATCH[3]}
        COMPREPLY=()
        while IFS= read -r name; do
            # Bash splits words at ":" and "@", and replaces only the last part.
            [[ $name == "$typed"* ]] && COMPREPLY+=("${name:${#typed}-${#2}}")
        done < <(mcpreap completions --names 2>/dev/null)
        compopt +o default +o bashdefault 2>/dev/null
    else
        _mcpreap "$@"
    fi
}
complete -F _mcpreap_with_names -o bashdefault -o default mcpreap
"#;

/// The zsh function that completes a server's name. The text replaces the line `_mcpreap() {` in clap's script, and so
/// ends with that line.
const ZSH_NAMES: &str = r#"_mcpreap_names() {
    local -a names
    names=(${(f)"$(mcpreap completions --names 2>/dev/null)"})
    compadd -a names
}

_mcpreap() {"#;

/// The line of clap's PowerShell script that begins its completer.
const POWERSHELL_START: &str = "    param($wordToComplete, $commandAst, $cursorPosition)\n";

/// The PowerShell statements that complete a server's name, and leave all else to clap's.
const POWERSHELL_NAMES: &str = r#"
    $previous = $commandAst.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursorPosition } | Select-Object -Last 1
    if ("$previous" -cin '-s', '--server', '--exclude') {
        $typed = $wordToComplete.Trim('"', "'")
        return mcpreap completions --names 2>$null | Where-Object { $_.StartsWith($typed) } | ForEach-Object {
            # Unquoted, a leading "@" would name a variable.
            [CompletionResult]::new(($_ -replace '^@.*', '"$0"'), $_, [CompletionResultType]::ParameterValue, $_)
        }
    }
"#;

/// Returns the completion script for a shell.
pub fn script(shell: Shell) -> String {
    match shell {
        Shell::Bash => generated(clap_complete::Shell::Bash) + BASH_NAMES,
        Shell::Zsh => {
            let script = generated(clap_complete::Shell::Zsh).replacen("_mcpreap() {", ZSH_NAMES, 1);
            edited(&script, &["*-s+[", "*--server=[", "*--exclude=["], |line| {
                line.replace(":_default'", ":_mcpreap_names'")
            })
        }
        Shell::Fish => {
            let add_names = |line: &str| format!("{line} -f -a '(mcpreap completions --names 2>/dev/null)'");
            edited(&generated(clap_complete::Shell::Fish), &["-l server ", "-l exclude "], add_names)
        }
        Shell::Powershell => {
            let with_names = format!("{POWERSHELL_START}{POWERSHELL_NAMES}");
            generated(clap_complete::Shell::PowerShell).replacen(POWERSHELL_START, &with_names, 1)
        }
    }
}

fn generated(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "mcpreap", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Applies `edit` to each line of the script that contains one of `marks`.
fn edited(script: &str, marks: &[&str], edit: fn(&str) -> String) -> String {
    let is_marked = |line: &str| marks.iter().any(|mark| line.contains(mark));
    script.lines().map(|line| if is_marked(line) { edit(line) } else { line.to_owned() } + "\n").collect()
}

/// Returns the server names to offer, one on each line. Any process can choose its name, so only names without
/// shell metacharacters are offered.
pub fn names(mut context: Context) -> Result<String> {
    let verdicts = context.scan(&Request::default())?;
    let is_plain = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || "@/._:+-".contains(c));
    let names = known_names(&verdicts).into_iter().map(|name| context.style.text(name));
    Ok(names.filter(is_plain).map(|name| name + "\n").collect())
}
