//! Hides secrets in command lines. A word is shown only if it has a form that is known to be harmless.

use std::sync::LazyLock;

use itertools::Itertools;

use crate::argv;
use crate::config::Rules;
use crate::model::text::{basename, has, name_words, readable};
use crate::model::{Argv, Launch, any_matches};

const MASK: &str = "***";
/// Command strings inside command lines are followed this deep.
const MAX_DEPTH: usize = 3;

/// A config must not be able to make anything visible.
static RULES: LazyLock<Option<Rules>> = LazyLock::new(|| Rules::built_in().ok());

/// What the word before makes of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Operand,
    HarmlessValue,
    /// A variable's name, perhaps with `=value`.
    Variable,
    Value,
    Secret,
}

/// `argv` may be only the start of a command line.
pub fn words(argv: &Argv) -> Vec<String> {
    let Some(rules) = RULES.as_ref() else { return vec![MASK.to_owned()] };
    let words = argv.words.iter().map(readable).collect_vec();
    Redactor { rules, launch: argv::parse(argv, rules) }.line(&words, argv.retitled, 0)
}

/// For a name or a sentence. A server's name is no secret, but it may have been given as a URL.
pub fn text(text: &str) -> String {
    if !text.contains("://") {
        return text.to_owned();
    }
    let Some(rules) = RULES.as_ref() else { return MASK.to_owned() };
    let redactor = Redactor { rules, launch: Launch::default() };
    text.split(' ')
        .map(|word| {
            if word.contains("://") { redactor.url(word).unwrap_or(MASK.to_owned()) } else { word.to_owned() }
        })
        .join(" ")
}

struct Redactor<'a> {
    rules: &'a Rules,
    launch: Launch,
}

impl Redactor<'_> {
    /// `flattened` means that the words were split at every space, so a secret may go on until the next flag.
    fn line(&self, words: &[String], flattened: bool, depth: usize) -> Vec<String> {
        let (mut shown, mut slot) = (Vec::<String>::new(), Slot::Operand);
        for (index, word) in words.iter().enumerate() {
            let is_program = (index == 0 && depth == 0) || self.is_program(word);
            let is_announced = slot == Slot::Secret && index > 0 && words[index - 1].starts_with('-');
            let (text, next) = match self
                .flag(word, depth)
                .filter(|_| !is_announced || word.starts_with("--"))
            {
                Some(flag) => flag,
                None if is_program && !is_announced => (self.program(word), Slot::Operand),
                None => (
                    self.value(word, slot, depth),
                    if slot == Slot::Variable && !word.contains('=') { Slot::Secret } else { Slot::Operand },
                ),
            };
            let is_hidden = text.ends_with(MASK) && !text.contains("://");
            slot = if is_hidden && (flattened || slot == Slot::Secret) && next == Slot::Operand {
                Slot::Secret
            } else {
                next
            };
            if !(flattened && text == MASK && shown.last().is_some_and(|last| last.ends_with(MASK))) {
                shown.push(text);
            }
        }
        shown
    }

    /// A word that may have been misread as the program could be an unknown option's secret.
    fn is_program(&self, word: &str) -> bool {
        let launch = &self.launch;
        (launch.program == word && !launch.is_ambiguous)
            || (is_path(word) || is_plain(word)) && has(&launch.through, basename(word))
    }

    fn program(&self, word: &str) -> String {
        let (name, version) = word.split_at(word.find(['=', '<', '>']).unwrap_or(word.len()));
        let is_version = consists_of(version, "=<>.,*") && !version.contains(|c: char| c.is_alphabetic());
        let is_name = consists_of(name, "-_./@~:+[]^") && is_version && !word.contains("://");
        if is_name { word.to_owned() } else { self.value(word, Slot::Operand, MAX_DEPTH) }
    }

    /// `None` if the word is no flag.
    fn flag(&self, word: &str, depth: usize) -> Option<(String, Slot)> {
        let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let bare = name.strip_prefix("--").or(name.strip_prefix('-'))?;
        if bare.is_empty() && value.is_none() {
            return Some((word.to_owned(), Slot::Operand));
        }
        let first = bare.chars().next().filter(char::is_ascii_alphabetic)?;
        let is_one_name = name.starts_with("--")
            || name.starts_with("-D")
            || bare.len() == 1
            || (first != 'p' && is_plain(bare));
        if !is_one_name || !consists_of(bare, "-_.") || self.looks_like_token(bare) {
            // As in `-pPASSWORD`.
            return Some((
                format!("-{}{MASK}", if name.starts_with("--") { '-' } else { first }),
                Slot::Operand,
            ));
        }
        let slot = self.slot_after(name);
        Some(match value {
            Some(value) => (
                format!(
                    "{name}={}",
                    self.value(value, if slot == Slot::Operand { Slot::Value } else { slot }, depth)
                ),
                Slot::Operand,
            ),
            None => (name.to_owned(), slot),
        })
    }

    fn slot_after(&self, flag: &str) -> Slot {
        let mut launchers = self.launch.through.iter().flat_map(|name| self.rules.launchers.named(name));
        let is_launchers_switch =
            !has(&self.launch.args, flag) && launchers.any(|launcher| any_matches(&launcher.switches, flag));
        match flag {
            _ if self.is_secret_name(flag) || flag.starts_with("-D") => Slot::Secret,
            "-k" | "-H" | "--header" | "--headers" => Slot::Secret,
            "-e" | "--env" => Slot::Variable,
            _ if has(&self.rules.redaction.harmless_flags, flag) => Slot::HarmlessValue,
            _ if is_launchers_switch || has(&["--stdio", "--verbose", "--debug"], flag) => Slot::Operand,
            _ => Slot::Value,
        }
    }

    fn value(&self, word: &str, slot: Slot, depth: usize) -> String {
        let is_harmless = match slot {
            Slot::Secret => return MASK.to_owned(),
            Slot::Operand => is_plain(word) || has(&["&&", "||", "|", ";"], word),
            Slot::HarmlessValue => consists_of(word, "-_.,/@"),
            Slot::Variable => word.chars().all(|c| c.is_ascii_uppercase() || c == '_'),
            Slot::Value => word.is_empty() || word == "true" || word == "false",
        };
        let is_small_number = word.len() <= 5 && word.chars().all(|c| c.is_ascii_digit() || c == '.');
        if (is_harmless || is_small_number || is_path(word)) && !self.looks_like_token(word) {
            return word.to_owned();
        }
        let assignment = word.split_once('=').filter(|(name, _)| self.is_variable(name));
        match self.command_string(word, depth).or_else(|| self.url(word)) {
            Some(shown) => shown,
            None => assignment.map_or(MASK.to_owned(), |(name, _)| format!("{name}={MASK}")),
        }
    }

    /// The string that a shell was given to run.
    fn command_string(&self, word: &str, depth: usize) -> Option<String> {
        let words = shlex::split(word)
            .filter(|words| depth < MAX_DEPTH && words.iter().any(|word| self.is_program(word)))?;
        (words != [word]).then(|| self.line(&words, true, depth + 1).join(" "))
    }

    /// Without its login and its query. `None` if the word is no URL.
    fn url(&self, word: &str) -> Option<String> {
        let (scheme, rest) =
            word.split_once("://").filter(|(scheme, _)| consists_of(scheme, "+:-") && scheme.len() < 24)?;
        if rest.rsplit_once('@').is_some_and(|(before, _)| before.contains(['?', '#', ';'])) {
            return Some(format!("{scheme}://{MASK}"));
        }
        // A password may hold any character, so the login ends at the last `@`, unless that one is in a path.
        let is_login = |before: &str| {
            !before.contains('/') || before.split('/').next().is_some_and(|first| first.contains(':'))
        };
        let at = rest
            .rfind('@')
            .filter(|&at| is_login(&rest[..at]))
            .or_else(|| rest.split('/').next()?.rfind('@'));
        let (login, rest) = at.map_or(("", rest), |at| ("***@", &rest[at + 1..]));
        let (place, query) =
            rest.split_once(['?', '#', ';']).map_or((rest, ""), |(place, _)| (place, "?***"));
        let mut steps = place.split('/').collect_vec();
        for index in (0..steps.len()).rev() {
            let is_announced =
                index > 1 && (steps[index - 1] == "s" || self.is_secret_name(steps[index - 1]));
            let is_harmless = if index == 0 {
                is_host(steps[0])
            } else {
                !is_announced && self.is_harmless_step(steps[index])
            };
            if !is_harmless {
                steps[index] = MASK;
            }
        }
        Some(format!("{scheme}://{login}{}{query}", steps.join("/")))
    }

    fn is_harmless_step(&self, step: &str) -> bool {
        let is_opaque = (step.len() >= 12 && has_digit(step) && !step.contains('.'))
            || (step.len() >= 20 && has_capital(step));
        consists_of(step, "-_.@~") && !is_opaque && !self.looks_like_token(step)
    }

    /// Base64 ends in `=` too.
    fn is_variable(&self, name: &str) -> bool {
        !name.is_empty()
            && (is_plain(name) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
            && !self.looks_like_token(name)
    }

    fn is_secret_name(&self, name: &str) -> bool {
        let (lists, lower) = (&self.rules.redaction, name.to_ascii_lowercase());
        lists.secret_fragments.iter().any(|fragment| lower.contains(fragment))
            || lower.ends_with("key")
            || name_words(name).iter().any(|word| lists.secret_words.contains(word))
    }

    fn looks_like_token(&self, word: &str) -> bool {
        let is_random =
            |run: &str| run.len() >= 16 && has_digit(run) && run.contains(|c: char| c.is_ascii_alphabetic());
        let is_uuid = word.len() >= 32 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let is_mixed = word.len() >= 24 && has_digit(word) && has_capital(word) && !word.contains('.');
        let has_prefix = word.len() >= 12
            && self.rules.redaction.token_prefixes.iter().any(|prefix| word.starts_with(prefix));
        if word.starts_with(['/', '.', '~', '@']) {
            return word.split(['-', '_', '.', '/', ' ']).any(|run| is_random(run) && has_capital(run));
        }
        has_prefix || is_uuid || is_mixed || word.split(['-', '_', '.', '/']).any(is_random)
    }
}

fn consists_of(word: &str, punctuation: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c))
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

fn has_capital(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_uppercase())
}

fn is_plain(word: &str) -> bool {
    word.len() <= 40 && word.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c))
}

/// A relative one needs a file's extension, since base64 has slashes too.
fn is_path(word: &str) -> bool {
    let is_anchored = ["/", "./", "../", "~/"].iter().any(|start| word.starts_with(start));
    let has_extension =
        word.rsplit_once('.').is_some_and(|(_, ending)| (1..=6).contains(&ending.len()) && is_plain(ending));
    if is_anchored {
        consists_of(word, "-_./~@:, ()\\") && !word.contains(" -")
    } else {
        has_extension && consists_of(word, "-_./") && (word.contains('/') || !has_capital(word))
    }
}

/// A login that was cut off before its `@` looks like a host with a strange port.
fn is_host(host: &str) -> bool {
    let port = host.rsplit_once(':').map_or("", |(_, port)| port);
    consists_of(host, "-_.:[],") && (host.ends_with(']') || port.chars().all(|c| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SHAPES: &[&str] = &[
        "--api-key SECRET",
        "--apiKey SECRET",
        "--oauth2Bearer SECRET",
        "--csrf_token SECRET",
        "--password 'my SECRET phrase'",
        "--figma-api-key=SECRET",
        "--header 'Authorization: Bearer SECRET'",
        "--header 'Authorization:Bearer SECRET'",
        "--header=X-Team:SECRET",
        "-H X-Team SECRET",
        "--dsn postgres://u:SECRET@h/db",
        "postgres://u:a/b@SECRET@h/db",
        "u:SECRET@tcp/db",
        "git+https://SECRET@h/repo@main",
        "--url=https://h/mcp?team=SECRET",
        "https://h/api/mcp/s/SECRET/mcp",
        "-e TEAM=SECRET",
        "--env=team=SECRET",
        "-e TEAM SECRET",
        "TEAM=SECRET",
        "-Dteam=SECRET",
        "'Server=h;User Id=u;Password=SECRET;'",
        r#"--config '{"team": "SECRET"}'"#,
        r#"--mcp-config='{ "a": { "b": 1 }, "env": {"X": "SECRET"} }'"#,
        r#"-c 'mcp_servers.a.env.TEAM="SECRET"'"#,
        r#"-c 'mcp_servers.a.env={ team = "SECRET" }'"#,
        "ghp_SECRET",
        "--private-key '-----BEGIN KEY----- SECRET'",
        "-ie team=SECRET",
        "-u admin:SECRET",
        "--conn scott/SECRET@db:1521/x",
        "--dbpass SECRET",
        "--password -SECRET",
        "https://h:8443/mcp?password=p@SECRET",
        "-p A1SECRET.me",
        "--signing /9xKq7Lw2SECRET",
        "--never-heard-of SECRET",
        "-p SECRET",
        "-pSECRET",
        "--tokens a SECRET",
        "--words 'one SECRET three'",
        "--url example.com/v1?k=SECRET",
        "postgresql://app:a{SECRET@db:5432/shop",
        "postgresql://app:SECRET{a@db:5432/shop",
    ];

    fn words(words: &[String], retitled: bool) -> Vec<String> {
        super::words(&Argv { retitled, ..Argv::exact(words.iter().map(String::as_str)) })
    }

    #[test]
    fn only_harmless_forms_are_shown() {
        for (line, shown) in [
            (
                "tool crawl Zq7 --db x.sqlite --level high --port=80",
                "tool crawl *** --db x.sqlite --level *** --port=80",
            ),
            ("uvx notes@git+https://me:Zq7@h/notes", "uvx ***"),
            ("uvx notes==1.2", "uvx notes==1.2"),
            ("env API-KEY=Zq7== tool", "env *** tool"),
            ("tool --pin 1234 https://u:p@h/mcp?a=b", "tool --pin *** ***"),
            ("tool https://u:p@h/mcp?a=b", "tool https://***@h/mcp?***"),
            ("uvx --unheard Zq7 tool", "uvx --unheard *** tool"),
            ("sh -c 'cd /x && A=b tool --stdio'", "sh -c cd /x && A=*** tool --stdio"),
        ] {
            assert_eq!(words(&split(line), false).join(" "), shown);
        }
    }

    fn split(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    #[test]
    fn what_is_no_secret_stays() {
        for line in [
            "npx -y @modelcontextprotocol/server-filesystem@2025.1.14 /srv/a --port 8080",
            "node /home/u/.npm/_npx/9833c18b2d85bc59/node_modules/.bin/playwright-mcp",
            "docker run -i --rm -e GITHUB_PERSONAL_ACCESS_TOKEN registry.example/github/github-mcp-server:v1",
            "uvx --from git+https://example.com/oraios/serena@main serena start-mcp-server",
            "mcp-remote http://127.0.0.1:8443/sse --transport sse-only",
        ] {
            assert_eq!(words(&split(line), false).join(" "), line);
        }
    }

    proptest! {
        #![proptest_config(crate::model::testing::seeded(1500))]

        #[test]
        fn a_planted_secret_is_hidden_however_the_line_is_joined(
            shape in prop::sample::select(SHAPES),
            secret in "zq[a-z]{8,12}",
            before in prop::sample::select(&["", "--verbose", "/srv/a", "--port 80"][..]),
        ) {
            let line = format!("tool {before} {} --last", shape.replace("SECRET", &secret));
            let argv = split(&line);
            let title: Vec<String> = argv.join(" ").split_whitespace().map(str::to_owned).collect();
            for shown in [words(&argv, false), words(&title, true), words(&["sh".into(), "-c".into(), line.clone()], false)] {
                prop_assert!(!shown.concat().contains(&secret), "{line} became {shown:?}");
            }
        }

        #[test]
        fn any_words_are_redacted_into_no_more_words(
            argv in prop::collection::vec(crate::model::testing::awkward_word().prop_map(crate::model::text::readable), 0..10),
            flattened in any::<bool>(),
        ) {
            prop_assert!(words(&argv, flattened).len() <= argv.len());
        }
    }
}
