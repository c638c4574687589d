//! Hides secrets in command lines. Where it cannot tell, it hides too much.

use crate::model::text::{basename, name_words};

const MASK: &str = "***";
/// Quoted command lines inside command lines are followed this deep, and then hidden whole.
const MAX_DEPTH: usize = 4;
const SECRET_FRAGMENTS: &[&str] = &[
    "token",
    "secret",
    "passw",
    "passphrase",
    "apikey",
    "bearer",
    "credential",
    "cookie",
    "authoriz",
    "signature",
];
const SECRET_WORDS: &[&str] =
    &["key", "keys", "pass", "pwd", "pw", "pat", "auth", "jwt", "sig", "creds", "pin", "psk", "sas"];
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_",
    "rk_",
    "pk_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "glsa_",
    "xox",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
    "hf_",
    "ntn_",
    "figd_",
    "sbp_",
    "ctx7sk",
    "tvly-",
    "secret_",
];

/// What the previous word makes of this one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    Anything,
    Secret,
    /// `Name: value`, or a name with its value in the next word.
    Header,
    /// `NAME=value`, or a name with its value in the next word.
    Variable,
    /// A user's name, perhaps with `:password`.
    Login,
    /// Boundaries were lost, so the secret may go on until the next flag.
    MoreOfIt,
}

/// `flattened` means that the words were split at every space, not where the arguments ended.
pub fn words(words: &[String], flattened: bool) -> Vec<String> {
    redact(words, flattened, 0)
}

/// For a name or a sentence.
pub fn text(text: &str) -> String {
    text.split(' ')
        .map(|word| if word.contains("://") { url(word) } else { pairs(word) })
        .collect::<Vec<_>>()
        .join(" ")
}

fn redact(words: &[String], flattened: bool, depth: usize) -> Vec<String> {
    // `docker run -e NAME IMAGE` passes a variable on, and `mcp-proxy -e NAME VALUE` sets one.
    let mut passes_variables_on = false;
    let after_secret = if flattened { Expect::MoreOfIt } else { Expect::Anything };
    let (mut shown, mut expect, mut open_braces) = (Vec::new(), Expect::Anything, 0_isize);
    for word in words {
        // A PEM key starts with dashes too.
        let is_flag = word.strip_prefix("--").is_some_and(|name| !name.starts_with('-'))
            || (word.starts_with('-') && word.len() == 2);
        let was_in_json = open_braces > 0;
        if flattened && (was_in_json || starts_json(word).is_some() || word == "{") {
            open_braces += word.matches('{').count().cast_signed() - word.matches('}').count().cast_signed();
        }
        if was_in_json || (expect == Expect::MoreOfIt && !is_flag) {
            continue;
        }
        passes_variables_on = (passes_variables_on || ["docker", "podman"].contains(&basename(word)))
            && !word.contains("proxy");
        let (text, next) = match expect {
            Expect::Secret if !is_flag => (MASK.to_owned(), after_secret),
            Expect::Login if !is_flag && word.contains(':') => (MASK.to_owned(), Expect::Anything),
            Expect::Header if !is_flag => header(word, after_secret),
            Expect::Variable if !is_flag => match word.split_once('=') {
                Some((name, _)) => (format!("{name}={MASK}"), after_secret),
                None => {
                    (single(word, depth), if passes_variables_on { Expect::Anything } else { Expect::Secret })
                }
            },
            _ if word.starts_with('-') && !word.contains(char::is_whitespace)
                || word.starts_with('-')
                    && word.split(' ').next().is_some_and(|first| first.contains('=')) =>
            {
                flag(word, after_secret, depth)
            }
            _ if word.eq_ignore_ascii_case("bearer")
                || word.strip_suffix(':').is_some_and(is_secret_name) =>
            {
                (word.clone(), Expect::Secret)
            }
            _ => {
                let text = single(word, depth);
                let ends_in_value = text.ends_with(&format!("={MASK}")) && !text.contains("://");
                (text, if ends_in_value && depth == 0 { after_secret } else { Expect::Anything })
            }
        };
        shown.push(text);
        expect = next;
    }
    shown
}

fn flag(word: &str, after_secret: Expect, depth: usize) -> (String, Expect) {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let expect = match name {
        "-H" | "--header" | "--headers" => Expect::Header,
        "-e" | "--env" => Expect::Variable,
        "-u" | "--user" => Expect::Login,
        "-k" => Expect::Secret,
        // Java's properties, and docker's `-eNAME=value`.
        _ if value.is_some() && (name.starts_with("-D") || name.starts_with("-e")) => Expect::Secret,
        _ if is_secret_name(name) => Expect::Secret,
        _ => Expect::Anything,
    };
    let (value, next) = match (value, expect) {
        (None, _) if name.starts_with("-H") && name.contains(':') => return header(word, after_secret),
        (None, _) => return (single(word, MAX_DEPTH), expect),
        (Some(_), Expect::Secret) => (MASK.to_owned(), after_secret),
        (Some(value), Expect::Login) if value.contains(':') => (MASK.to_owned(), Expect::Anything),
        (Some(value), Expect::Header) => header(value, after_secret),
        (Some(value), Expect::Variable) if value.contains('=') => {
            (format!("{}={MASK}", value.split('=').next().unwrap_or_default()), after_secret)
        }
        (Some(value), _) => (single(value, depth), Expect::Anything),
    };
    (format!("{}={value}", single(name, MAX_DEPTH)), next)
}

fn header(word: &str, after_secret: Expect) -> (String, Expect) {
    match word.find([':', '=', ' ']) {
        _ if word.starts_with('{') => (format!("{{{MASK}}}"), after_secret),
        Some(end) => (
            format!("{}: {MASK}", &word[..end]),
            if end + 1 == word.len() { Expect::MoreOfIt } else { after_secret },
        ),
        None => (word.to_owned(), Expect::Secret),
    }
}

/// Where JSON, or one of TOML's inline tables, begins.
fn starts_json(word: &str) -> Option<usize> {
    let start = word.match_indices('{').map(|(at, _)| at).find(|&at| !word[..at].ends_with('$'))?;
    word[start..].contains(['"', '\'', ':', '=']).then_some(start)
}

/// A word that its neighbours say nothing about.
fn single(word: &str, depth: usize) -> String {
    if let Some(start) = starts_json(word).filter(|&start| !word[..start].contains(char::is_whitespace)) {
        return format!("{}{{{MASK}}}", single(&word[..start], MAX_DEPTH));
    }
    if let Some((name, _)) = word.split_once('=').filter(|(name, value)| {
        hides_value(name) && !value.starts_with('=') && (depth > 0 || !word.contains(" -"))
    }) {
        return format!("{name}={MASK}");
    }
    let is_url = word.split_once("://").is_some_and(|(scheme, _)| hides_value(scheme));
    if word.contains(char::is_whitespace) && !is_url {
        if depth >= MAX_DEPTH {
            return MASK.to_owned();
        }
        // A shell would eat the quotes of bare JSON, and with them the sign that it is JSON.
        let quoted = shlex::split(word).filter(|_| !word.contains(" {"));
        let flattened = quoted.is_none() || !word.contains(['\'', '"']);
        let inner = quoted.unwrap_or_else(|| word.split_whitespace().map(str::to_owned).collect());
        return redact(&inner, flattened, depth + 1).join(" ");
    }
    if word.contains("://") { url(word) } else { pairs(word) }
}

/// A variable or a setting. Any of them may be a secret, whatever it is called.
fn hides_value(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

fn is_secret_name(name: &str) -> bool {
    const LONGEST: usize = 200;
    let Some(lower) = (name.len() <= LONGEST).then(|| name.to_ascii_lowercase()) else { return false };
    SECRET_FRAGMENTS.iter().any(|fragment| lower.contains(fragment))
        || lower.ends_with("key")
        || (lower.ends_with("pass") && !lower.ends_with("bypass"))
        || name_words(name).iter().any(|word| SECRET_WORDS.contains(&word.as_str()))
}

/// `a=1;password=2`, `user:password@host`, and tokens that only their shape gives away.
fn pairs(word: &str) -> String {
    let login = word.rsplit_once('@').filter(|(login, host)| {
        // Oracle writes `user/password@host`, which differs from `owner/repo@version` only in what follows.
        let is_oracle =
            login.matches('/').count() == 1 && !login.starts_with(['@', '/']) && host.contains([':', '/']);
        is_oracle || login.split('/').next().is_some_and(|first| first.contains(':'))
    });
    if let Some((_, host)) =
        login.filter(|(login, host)| !login.starts_with("npm:") && !host.starts_with("sha256:"))
    {
        return format!("{MASK}@{}", pairs(host));
    }
    let mut shown = String::new();
    let mut hides_next = false;
    for piece in word.split_inclusive(['=', ';', ',', '&', ':']) {
        let text = piece.trim_end_matches(['=', ';', ',', '&', ':']);
        let separator = &piece[text.len()..];
        if hides_next {
            // The value runs to the end of its pair, whatever it contains.
            hides_next = separator != ";";
            shown.push_str(if hides_next { "" } else { ";" });
            continue;
        }
        shown.push_str(if looks_like_token(text) { MASK } else { text });
        shown.push_str(separator);
        if ["=", ":"].contains(&separator) && !text.contains('/') && is_secret_name(text) {
            shown.push_str(MASK);
            hides_next = true;
        }
    }
    shown
}

fn url(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return pairs(word) };
    // A password may hold any character, so the login ends at the last `@`, unless that one is in a path.
    let is_login = |before: &str| {
        !before.contains('/') || before.split('/').next().is_some_and(|first| first.contains(':'))
    };
    let at =
        rest.rfind('@').filter(|&at| is_login(&rest[..at])).or_else(|| rest.split('/').next()?.rfind('@'));
    let (login, rest) = at.map_or(("", rest), |at| ("***@", &rest[at + 1..]));
    let (place, query) = rest.split_at(rest.find(['?', '#', ';']).unwrap_or(rest.len()));
    let mut previous = "";
    let segments = place.split('/').enumerate().map(|(index, segment)| {
        let is_opaque =
            (segment.len() >= 12 && segment.contains(|c: char| c.is_ascii_digit()) && !segment.contains('.'))
                || (segment.len() >= 20 && segment.contains(|c: char| c.is_ascii_uppercase()));
        let is_announced = index > 1 && (previous == "s" || is_secret_name(previous));
        previous = segment;
        if index > 0 && (is_opaque || is_announced || looks_like_token(segment)) { MASK } else { segment }
    });
    let place = segments.collect::<Vec<_>>().join("/");
    let hide_value = |pair: &str| match pair.split_once('=') {
        Some((name, _)) => format!("{name}={MASK}"),
        None => MASK.to_owned(),
    };
    let query = match query.split_at_checked(1) {
        Some((mark, pairs)) => {
            mark.to_owned() + &pairs.split('&').map(hide_value).collect::<Vec<_>>().join("&")
        }
        None => String::new(),
    };
    format!("{}://{login}{place}{query}", pairs(scheme))
}

fn looks_like_token(word: &str) -> bool {
    let word = word.trim_matches(['"', '\'']);
    if word.len() < 12
        || word.starts_with(['/', '.', '~', '@'])
        || !word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./+".contains(c))
    {
        return false;
    }
    let has_digit = |run: &str| run.contains(|c: char| c.is_ascii_digit());
    let is_mixed = |run: &str| {
        run.contains(|c: char| c.is_ascii_lowercase()) && run.contains(|c: char| c.is_ascii_uppercase())
    };
    let is_random =
        |run: &str| run.len() >= 16 && has_digit(run) && run.contains(|c: char| c.is_ascii_alphabetic());
    let is_uuid = word.len() >= 32 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        || is_uuid
        || word.split(['-', '_', '.', '/']).any(is_random)
        || (word.len() >= 24 && has_digit(word) && is_mixed(word) && !word.contains('.'))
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
    ];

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
            secret in "zq[a-z0-9]{8,12}",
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
