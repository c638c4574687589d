//! What the process of an entry would look like. The entry goes through the same parser as a live argv.
//!
//! The result is a `Signature`, which `matching` compares with processes in order to recognise and name servers. Its
//! words are `Pattern`s: text in which a placeholder such as `${TOKEN}` may have become a wildcard. A task is a script
//! of a package.json, such as the `start` of `npm start`.

use std::cell::Cell;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::batch_file;
use super::entry::{Entry, Variables};
use super::pattern::Pattern;
use super::placeholders;
use crate::argv;
use crate::config::Rules;
use crate::files;
use crate::model::text::{self, as_word};
use crate::model::{Argv, Launch, Platform, ProgramKind, command_line, marker, paths, windows_path};

/// One command line that an entry may mean, prepared for comparison with processes.
#[derive(Clone, Debug)]
pub struct Signature {
    pub entry: Arc<Entry>,
    /// The command and its arguments, with their placeholders.
    pub words: Vec<String>,
    /// Where the entry's task runs, if `words` are the command behind that task.
    task_dir: Option<Pattern>,
    /// The parsed command, whose words are in the form of `Pattern::spelled`.
    pub launch: Launch,
    /// The program's name, in `normal` form.
    pub name: Pattern,
    /// The launcher's project or the folder that the program runs in, if the entry says: as given, and perhaps with
    /// links followed.
    pub dirs: Vec<Pattern>,
    /// The program's absolute path, if the entry gives one: first as given, and perhaps with links followed. On Windows
    /// there is also the path with `.exe` and `.cmd` added, and the target of a shim.
    pub paths: Vec<Pattern>,
    /// The `compared_arguments`, with a wildcard for each placeholder.
    pub args: Vec<Pattern>,
    /// Whether there is a placeholder that only the variables of a process can fill.
    pub takes_variables: bool,
}

impl Signature {
    /// Returns a signature for each way to read the entry's command. Reads files.
    pub fn all_of(entry: &Arc<Entry>, rules: &Rules) -> Vec<Self> {
        let new = |words: Vec<String>, task_dir: Option<Pattern>| {
            Self::new(entry, words, task_dir, &|_| None, rules)
        };
        let mut signatures: Vec<Self> =
            entry.command_lines().into_iter().map(|words| new(words, None)).collect();
        // The npm of `npm start` may have exited, so the task's own command needs a signature too.
        if let Some((line, dir)) = signatures.iter().find_map(|signature| signature.task(rules)) {
            let [shell, flag] = if Platform::NATIVE.is_windows() { ["cmd", "/c"] } else { ["sh", "-c"] };
            signatures.push(new(vec![shell.to_owned(), flag.to_owned(), line], Some(dir)));
        }
        if Platform::NATIVE.is_windows() {
            signatures.iter_mut().for_each(Self::add_shim_target);
            let on_path: Vec<Self> = signatures.iter().filter_map(Self::as_shim_on_path).collect();
            signatures.extend(on_path);
        }
        for signature in &mut signatures {
            for places in [&mut signature.dirs, &mut signature.paths] {
                places.extend(places.first().and_then(Pattern::with_links_followed));
            }
        }
        signatures
    }

    /// Adds the file that the program runs to its `paths`, if the program is a `.cmd` shim.
    fn add_shim_target(&mut self) {
        let target = self.paths.iter().find_map(|path| batch_file::shim_target(&path.path_for(b"")?));
        self.paths.extend(target.as_deref().map(Pattern::of_path));
    }

    /// Returns a second signature for a bare `NAME.cmd`, which takes it for the shim of the installed program NAME.
    /// `self` takes it for a batch file in the working directory.
    fn as_shim_on_path(&self) -> Option<Self> {
        if self.launch.kind != ProgramKind::Script || self.launch.program.contains(&b'/') {
            return None;
        }
        let name = windows_path::strip_suffix(&self.launch.name, ".cmd")?;
        Some(Self {
            launch: Launch { kind: ProgramKind::Binary, name: name.to_owned(), ..self.launch.clone() },
            name: Pattern::from_spelled(normal(name).as_bytes()),
            paths: Vec::new(),
            ..self.clone()
        })
    }

    /// Returns this signature with its placeholders filled from the variables of one process.
    pub fn with_variables(&self, variables: Variables<'_>, rules: &Rules) -> Self {
        Self::new(&self.entry, self.words.clone(), self.task_dir.clone(), variables, rules)
    }

    fn new(
        entry: &Arc<Entry>,
        words: Vec<String>,
        task_dir: Option<Pattern>,
        variables: Variables<'_>,
        rules: &Rules,
    ) -> Self {
        let was_asked = Cell::new(false);
        let variables = &|name: &str| {
            was_asked.set(true);
            variables(name)
        };
        let has_placeholder = words.iter().chain(&entry.cwd).any(|word| placeholders::may_be_in(word));
        let launch = parse(words.iter().map(|word| entry.resolve(word, variables)), rules);
        let plugin = entry.origin.plugin.as_ref().map(|plugin| plugin.any_version.clone());
        let root = plugin.clone().or(entry.project.as_deref().map(Pattern::of_path));
        // A relative path starts in the launcher's folder, or else the entry's `cwd`, or else the plugin's or
        // project's root.
        let cwd = entry.cwd.as_ref().and_then(|cwd| entry.resolve(cwd, variables).below(root.as_ref()));
        let cwd = task_dir.clone().or(cwd);
        let given_dir = launch.dir.as_ref().map(|dir| Pattern::from_spelled(dir));
        let dir = given_dir.and_then(|dir| dir.below(cwd.as_ref().or(root.as_ref()))).or(cwd);
        let path = Pattern::from_spelled(&launch.program).below(dir.as_ref().or(root.as_ref()));
        let mut paths = if launch.is_located() { Vec::from_iter(path) } else { Vec::new() };
        // Windows adds the extension that a command leaves out.
        if Platform::NATIVE.is_windows()
            && launch.kind == ProgramKind::Binary
            && !windows_path::has_program_extension(&text::readable(&launch.program))
            && let Some(bare) = paths.first().map(Pattern::spelled)
        {
            paths
                .extend([".exe", ".cmd"].map(|end| Pattern::from_spelled(&[&bare, end.as_bytes()].concat())));
        }
        // A plugin's `npm start` or `python -m NAME` means the one in the plugin's folder.
        let depends_on_folder = matches!(launch.kind, ProgramKind::Task | ProgramKind::Module);
        let default_dir = if depends_on_folder { plugin } else { None };
        let given_project = launch.project.as_ref().map(|project| Pattern::from_spelled(project));
        let project = given_project.and_then(|project| project.below(dir.as_ref().or(root.as_ref())));
        Self {
            entry: entry.clone(),
            name: Pattern::from_spelled(normal(&launch.name).as_bytes()),
            dirs: Vec::from_iter(project.or(dir).or(default_dir)),
            paths,
            args: wild_arguments(&words, &launch, rules),
            takes_variables: has_placeholder && was_asked.get(),
            words,
            task_dir,
            launch,
        }
    }

    /// The keys under which `Declarations` indexes this signature.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        let files = self.paths.iter().filter_map(|path| path.path_for(b"")).map(text::readable_path);
        files.chain([self.launch.name.replace("$$", "$")]).map(|name| key(&name))
    }

    /// The command line behind `npm run TASK`, and the folder that it runs in.
    fn task(&self, rules: &Rules) -> Option<(String, Pattern)> {
        if self.launch.kind != ProgramKind::Task {
            return None;
        }
        let dir = self.dirs.first().cloned().or(self.entry.project.as_deref().map(Pattern::of_path))?;
        let version = self.entry.origin.plugin.as_ref().and_then(|plugin| plugin.folder.file_name());
        let manifest = dir.path_for(as_word(version.unwrap_or_default()))?.join("package.json");
        let manifest: serde_json::Value = serde_json::from_str(&files::read_text(&manifest, 1).ok()?).ok()?;
        let command = manifest["scripts"][&self.launch.name].as_str()?;
        let as_written = argv::parse(&Argv::exact(self.words.iter().map(String::as_str)), rules);
        let args: Vec<BString> = significant(&as_written.args).cloned().collect();
        let args = match Platform::NATIVE {
            Platform::Unix => shlex::bytes::try_join(args.iter().map(|arg| arg.as_slice())).ok()?,
            Platform::Windows => command_line::join_arguments(&args).into(),
        };
        Some((format!("{command} {}", args.to_str_lossy()), dir))
    }
}

/// Parses an entry's words. An Electron editor's binary is always taken for Node, since only as Node can it be a
/// server. The entry need not set `ELECTRON_RUN_AS_NODE`, because the host may.
fn parse(words: impl Iterator<Item = Pattern>, rules: &Rules) -> Launch {
    let argv = Argv::exact(words.map(|word| word.spelled()));
    argv::parse_as_node(&argv, rules).unwrap_or_else(|| argv::parse(&argv, rules))
}

/// Returns the `compared_arguments` with every placeholder as a wildcard, even one whose value seems to be known.
fn wild_arguments(words: &[String], resolved: &Launch, rules: &Rules) -> Vec<Pattern> {
    let patterns =
        |launch: &Launch| compared_arguments(launch).map(|arg| Pattern::from_spelled(arg)).collect();
    if !words.iter().any(|word| placeholders::may_be_in(word) || word.contains('~')) {
        return patterns(resolved);
    }
    let wild = parse(words.iter().map(|word| placeholders::expand(word, &|_, _| None)), rules);
    // A wildcard in place of a launcher's name changes which words are arguments.
    let is_parsed_alike =
        wild.args.len() == resolved.args.len() && wild.options.len() == resolved.options.len();
    patterns(if is_parsed_alike { &wild } else { resolved })
}

/// The arguments by which two launches of one program are told apart. For an image they include the options of
/// `run`, without the label that `wrap` adds.
pub fn compared_arguments(launch: &Launch) -> impl Iterator<Item = &BString> {
    let options = if launch.kind == ProgramKind::Image { &launch.options[..] } else { &[] };
    significant(&launch.args)
        .chain(significant(options).filter(|option| marker::label_value_in(option).is_none()))
}

/// The arguments without `--` and empty ones. Launchers swallow `--`, and /proc does not show empty arguments at
/// the end.
pub fn significant(args: &[BString]) -> impl Iterator<Item = &BString> {
    args.iter().filter(|arg| !arg.is_empty() && *arg != "--")
}

/// The form in which names are compared: lower case, with `-` for `_`.
pub fn normal(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

/// The key under which a program is indexed: the `normal` form of its last path component. `@acme/My_Notes` gives
/// `my-notes`.
pub fn key(name: &str) -> String {
    normal(paths::without_program_extension(text::basename(name)))
}
