//! Hosts and launcher chains as Windows shows the real ones.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Console, Habit, HangUp, MCPREAP, Proc, Stage, Wire};

pub const MEMORY: &str = "@modelcontextprotocol/server-memory";

/// Splits at spaces, except within double quotes.
pub fn words(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let is_gap = |character| {
        is_quoted ^= character == '"';
        character == ' ' && !is_quoted
    };
    line.split(is_gap).filter(|word| !word.is_empty()).map(|word| word.replace('"', "")).collect()
}

/// Writes a path as one word of a line.
pub fn quoted(path: impl AsRef<Path>) -> String {
    format!("\"{}\"", path.as_ref().display())
}

/// A stand-in on its parent's pipes and console.
pub fn process(line: &str) -> Proc {
    Proc::new(words(line))
}

/// A stand-in on pipes of its own, and its parent's console.
pub fn piped(line: &str) -> Proc {
    process(line).wire(Wire::Pipes)
}

/// A stand-in with neither pipes nor a console.
pub fn daemon(line: &str) -> Proc {
    process(line).wire(Wire::Null).console(Console::Detached)
}

/// A stand-in without pipes, on a console of its own that its children share.
pub fn host(line: &str, children: &[&Proc]) -> Proc {
    process(line).wire(Wire::Null).console(Console::Own).above(children)
}

pub fn real(argv: impl IntoIterator<Item = impl Into<String>>) -> Proc {
    Proc { is_real: true, ..Proc::new(argv) }
}

/// A browser with this profile, and one of its parts.
pub fn chrome(profile: &Path, flags: &str) -> Proc {
    let chrome = r"Google\Chrome\Application\chrome";
    let part = daemon(&format!("{chrome} --type=renderer"));
    daemon(&format!("{chrome} --user-data-dir={} {flags}", quoted(profile))).above(&[&part])
}

impl Proc {
    pub fn wire(self, wire: Wire) -> Self {
        Self { wire, ..self }
    }

    pub fn hung_up(self, hang_up: HangUp) -> Self {
        Self { hang_up, ..self }
    }

    pub fn console(self, console: Console) -> Self {
        Self { console, ..self }
    }

    pub fn within(self, cwd: &Path) -> Self {
        std::fs::create_dir_all(cwd).unwrap();
        Self { cwd: Some(cwd.to_owned()), ..self }
    }

    pub fn logging_to(self, stderr: &Path) -> Self {
        Self { stderr: Some(stderr.to_owned()), ..self }
    }

    pub fn habit(mut self, habit: Habit) -> Self {
        self.habits.push(habit);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.env.push((name.to_owned(), value.as_ref().display().to_string()));
        self
    }

    pub fn above(mut self, children: &[&Self]) -> Self {
        self.children.extend(children.iter().copied().cloned());
        self
    }

    pub fn launching(self, child: &Self) -> Self {
        self.above(&[child]).habit(Habit::ExitsWithChild)
    }

    /// The server at the end of its launchers.
    pub fn leaf(&self) -> &Self {
        if self.habits.contains(&Habit::ExitsWithChild) { self.children[0].leaf() } else { self }
    }

    pub fn with_leaf(mut self, change: impl FnOnce(Self) -> Self) -> Self {
        if !self.habits.contains(&Habit::ExitsWithChild) {
            return change(self);
        }
        let child = self.children.remove(0).with_leaf(change);
        self.above(&[&child])
    }

    pub fn whose_leaf(self, habit: Habit) -> Self {
        self.with_leaf(|leaf| leaf.habit(habit))
    }

    pub fn with_helpers(self, helpers: &[&Self]) -> Self {
        self.with_leaf(|leaf| leaf.above(helpers))
    }
}

impl Stage {
    /// Writes NAME.cmd into a folder such as `bin`. It runs the stand-in with its arguments, and then the caller's.
    pub fn shim(&self, folder: &Path, name: &str, proc: &Proc) -> PathBuf {
        let arguments: String = proc.argv[1..].iter().map(|word| format!(" \"{word}\"")).collect();
        let script = format!("@{}{arguments} %*\r\n", quoted(self.install(proc)));
        self.file(folder.join(format!("{name}.cmd")), script)
    }

    /// The real cmd.exe with these options. The first word of `line` is a shim for `child`.
    pub fn cmd(&self, options: &str, line: &str, child: &Proc) -> Proc {
        let folder = child.folder(&self.root).join("shims");
        self.shim(&folder, &words(line)[0], child);
        let path = format!("{};{}", folder.display(), self.path().display());
        real(words(&format!("cmd.exe {options} {line}"))).env("PATH", path).launching(child)
    }

    /// `cmd /c npx`, npm's node, a second cmd and the server's node, on one pair of pipes. The server has a read pending.
    pub fn npx(&self, package: &str, binary: &str, args: &str) -> Proc {
        let modules = self.local_app_data.join(format!(r"npm-cache\_npx\{binary}\node_modules"));
        let manifest = json!({"name": package, "bin": {binary: "dist/index.js"}});
        self.file(modules.join(package).join("package.json"), manifest.to_string());
        self.file(modules.join(package).join(r"dist\index.js"), "import './main.js';\n");
        std::fs::create_dir_all(modules.join(".bin")).unwrap();
        // npm's shims spell the path like this.
        let script = format!(r"{}\.bin\\..\{}\dist\index.js", modules.display(), package.replace('/', r"\"));
        let node = Proc::new(["node", &script]).habit(Habit::Reads);
        let shell = self
            .cmd("/d /s /c", &format!("{binary} {args}"), &node)
            .env("npm_lifecycle_event", "npx")
            .env("npm_lifecycle_script", format!("\"{binary}\""));
        let npx_cli = self.file(self.program_files.join(r"nodejs\node_modules\npm\bin\npx-cli.js"), "");
        let npm = Proc::new(["node", npx_cli.to_str().unwrap()]).launching(&shell);
        self.cmd("/c", &format!("npx -y {package} {args}"), &npm).wire(Wire::Pipes)
    }

    pub fn memory(&self) -> Proc {
        self.npx(MEMORY, "mcp-server-memory", "")
    }

    /// uvx, uv, the environment's Python and the real one, on one pair of pipes and a console of their own. The last
    /// has moved its wire. The script's own process is left out, since a stand-in is too large to pass for it.
    pub fn uvx(&self, line: &str) -> Proc {
        let (package, args) = line.split_once(' ').unwrap_or((line, ""));
        let mut python = process("python").habit(Habit::MovesWire);
        let scripts = self.local_app_data.join(format!(r"uv\cache\archive-v0\{}\Scripts", python.id));
        let header = format!("PK\x03\x04{}__main__.py", "\0".repeat(26));
        let stub = format!("MZ{header}from app import main\nmain()\nPK\x01\x02");
        let script = quoted(self.file(scripts.join(format!("{package}.exe")), stub));
        python.argv.extend(words(&format!("{script} {args}")));
        let venv = process(&format!("{} {script} {args}", quoted(scripts.join("python")))).launching(&python);
        let uv = process(&format!("uv tool uvx {line}")).launching(&venv);
        piped(&format!("uvx {line}")).console(Console::Own).launching(&uv)
    }

    /// A confined mcpreap that runs beside the scene. `Stage::start` returns its output.
    pub fn mcpreap(&self, line: &str) -> Proc {
        real([MCPREAP.to_owned()].into_iter().chain(self.arguments(line))).wire(Wire::Pipes)
    }

    /// The real `mcpreap wrap` or `mcpreap run`, with a stand-in or a real program as its command.
    pub fn supervisor(&self, line: &str, command: &Proc) -> Proc {
        let start = [MCPREAP.to_owned()].into_iter().chain(words(line));
        let program = ["--".to_owned(), self.install(command).display().to_string()];
        let supervisor = real(start.chain(program).chain(command.argv[1..].iter().cloned()));
        Proc { env: command.env.clone(), ..supervisor }.wire(Wire::Pipes).above(&[command])
    }
}
