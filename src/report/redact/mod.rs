//! Hides secrets in command lines, names and sentences.
//!
//! A word of a command line is shown only if it has a form that is known to be harmless. That hides some ordinary
//! values too, which `--show-secrets` prints.

mod command;
mod forms;
mod placeholder;
mod url;

pub use self::command::words;
pub use self::forms::{built_in_rules, in_unix_form};
pub use self::url::text;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::model::Argv;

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
        "--Zq7wXr9SECRET",
        "--s3AccessKeyId SECRET",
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
        "-t SECRET",
        "-t=SECRET",
        "https://h/mcp#SECRET",
        "git+https://u:a/SECRET@h/repo@main",
        "'${TEAM:-SECRET}'",
        "'${TEAM:-${OTHER:-SECRET}}/x.js'",
        "'${TEAM:=SECRET}'",
        "'${TEAM-SECRET}'",
        "'${TEAM:SECRET}'",
        "'${TOKEN:-/SECRET}'",
        "'${USER}/SECRET@db'",
        "--token '${TEAM}SECRET'",
        "--token '${TEAM:-SECRET.txt}'",
        "--password '$SECRET'",
        "-H '${NAME}' SECRET",
        "-e 'TEAM=${TEAM:-SECRET}'",
        "'https://h/${TEAM:-SECRET}/mcp'",
        "'https://${TEAM:-SECRET}.h/mcp'",
        "'https://h/${TEAM:-a/SECRET}/mcp'",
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
            ("tool --SECHZq7wXr9tKm --Zq7wXr9tKm=80 --last", "tool --*** --*** --last"),
            ("tool --Zq7wXr9tKm word /srv/a", "tool --*** *** /srv/a"),
            ("uvx notes==1.2", "uvx notes==1.2"),
            ("env API-KEY=Zq7== tool", "env *** tool"),
            ("tool --pin 1234 https://u:p@h/mcp?a=b", "tool --pin *** ***"),
            ("tool https://u:p@h/mcp?a=b", "tool https://***@h/mcp?***"),
            ("uvx --unheard Zq7 tool", "uvx --unheard *** tool"),
            ("uv run --unheard Zq7 python -c pass", "uv run --unheard *** python -c ***"),
            ("tool https://c0ffee42c0ffee42.mcp.example:8443/sse", "tool https://***.mcp.example:8443/sse"),
            ("tool https://h/v1/aBcDeFgHiJ/sse", "tool https://h/v1/***/sse"),
            ("tool '${BASE}/aBcDeFgHiJ/sse'", "tool ***"),
            ("uvx git+https://u:Zq7@h/notes@main", "uvx git+https://***@h/notes@main"),
            ("tool --token '${TOKEN:-Zq7}'", "tool --token ${TOKEN:-***}"),
            ("tool 'https://${HOST}/mcp?key=${KEY}'", "tool https://${HOST}/mcp?***"),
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
            "mcp-grafana -t stdio -t streamable-http",
            "docker run -i -t mcp/time",
            "tool --readOnly --allowedOrigins --connectionString --oauth2Bearer --baseURL --enable-v2-tools",
            "java --unheard com.acme.Main",
            "npx --unheard notes",
            "uvx git+https://example.com/GoogleCloudPlatform/McpServer",
            "mcp-remote https://ec2-54-12-3-4.compute-1.example.com/v1alpha1/MyProject/mcp",
            "node ${CLAUDE_PLUGIN_ROOT}/dist/index.js --root ${workspaceFolder} $HOME/notes",
            "${CLAUDE_PLUGIN_ROOT}/bin/server --api-key ${input:api-key} --token={env:TOKEN} --port ${PORT:-8080}",
            "docker run -i -e TOKEN=${env:TOKEN} -v ${PWD}:/data mcp/notes:${TAG}",
            "mcp-remote http://localhost:${PORT}/s/${KEY}/mcp",
        ] {
            assert_eq!(words(&split(line), false).join(" "), line);
        }
    }

    #[cfg(windows)]
    fn shown_on_windows(line: &str) -> String {
        super::words(&Argv::exact(crate::model::command_line::split(line))).join(" ")
    }

    #[test]
    #[cfg(windows)]
    fn windows_paths_and_the_harmless_words_of_cmd_stay() {
        for (line, shown) in [
            (
                r#"C:\Windows\system32\cmd.exe /d /e:on /s /c ""C:\Program Files\nodejs\npx.cmd" "-y" "@a/b" "--token" "Zq7"""#,
                r"C:\Windows\system32\cmd.exe /d /e:on /s /c C:\Program Files\nodejs\npx.cmd -y @a/b --token ***",
            ),
            (r#"cmd /s /c "npx ^"-y^" ^"notes^" ^"D:\notes^"""#, r"cmd /s /c npx -y notes D:\notes"),
            ("cmd /c set KEY=Zq7&& npx -y notes", "cmd /c set KEY=*** npx -y notes"),
            (
                r#""C:\Program Files\nodejs\node.exe" "C:\n\.bin\\..\@a\b\index.js" --root %APPDATA%\notes"#,
                r"C:\Program Files\nodejs\node.exe C:\n\.bin\\..\@a\b\index.js --root %APPDATA%\notes",
            ),
            (r"tool.exe /port:80 /password:Zq7 /out C:\a", r"tool.exe /port:80 /password:*** /out C:\a"),
        ] {
            assert_eq!(shown_on_windows(line), shown);
        }
    }

    #[test]
    #[cfg(windows)]
    fn a_secret_is_hidden_inside_the_string_of_cmd_or_powershell() {
        let own_shapes = ["/token SECRET", "/p:SECRET", "/key=SECRET", r"DOMAIN\me:SECRET"];
        for shape in SHAPES
            .iter()
            .map(|shape| split(shape))
            .chain(own_shapes.map(|shape| shape.split(' ').map(str::to_owned).collect()))
        {
            let words: Vec<_> = shape.iter().map(|word| word.replace("SECRET", "zqplanted").into()).collect();
            let args = crate::model::command_line::join_arguments(&words).to_string();
            let with_carets = args.replace('"', "^\"").replace(' ', "^ ");
            for line in [
                format!(r"tool.exe {args}"),
                format!(r#"cmd /s /c "C:\bin\tool.exe {args}""#),
                format!(r#"cmd /s /c "C:\bin\tool {args}""#),
                format!(r#"cmd /s /c "tool {with_carets}""#),
                format!(r"cmd /k tool {args}"),
                format!(r"powershell -Command tool {args}"),
            ] {
                let shown = shown_on_windows(&line);
                assert!(!shown.contains("zqplanted"), "{line} became {shown}");
            }
        }
        for line in [
            r#"cmd /c set "KEY=a zqplanted" && tool"#,
            r#"pwsh -c "$env:KEY = 'a zqplanted b'; C:\bin\tool.exe""#,
            r#"pwsh -c "$env:KEY='zqplanted'; tool""#,
        ] {
            assert!(!shown_on_windows(line).contains("zqplanted"), "{line}");
        }
    }

    #[test]
    fn a_sentence_loses_only_the_secrets_of_its_urls() {
        for (sentence, shown) in [
            ("nothing named 'https://u:p@h/mcp?a=b'.", "nothing named 'https://***@h/mcp?***'."),
            ("see (tcp://h:2375), or h/mcp?key=Zq7", "see (tcp://h:2375), or h/mcp?***"),
            ("Did you mean neo4jKnowledgeGraph?", "Did you mean neo4jKnowledgeGraph?"),
        ] {
            assert_eq!(super::text(sentence), shown);
        }
    }

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(1500))]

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
            argv in prop::collection::vec(crate::tests::properties::awkward_word().prop_map(crate::model::text::readable), 0..10),
            flattened in any::<bool>(),
        ) {
            prop_assert!(words(&argv, flattened).len() <= argv.len());
        }
    }
}
