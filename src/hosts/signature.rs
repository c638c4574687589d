//! What the process of an entry would look like. The entry goes through the same parser as a live argv.

use std::cell::Cell;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::entry::{Entry, Variables};
use super::pattern::Pattern;
use super::placeholders;
use crate::argv;
use crate::config::Rules;
use crate::files;
use crate::model::text::{self, as_word};
use crate::model::{Argv, Launch, Position, marker};

#[derive(Clone, Debug)]
pub struct Signature {
    pub entry: Arc<Entry>,
    /// With their placeholders.
    pub words: Vec<String>,
    /// Where the entry's task runs, if `words` are the command behind that task.
    task_dir: Option<Pattern>,
    /// Its words are spelled patterns.
    pub launch: Launch,
    /// The program's name, in `normal` form.
    pub name: Pattern,
    /// Where it runs, if the entry says: as given, and perhaps with links followed.
    pub dirs: Vec<Pattern>,
    /// The program's absolute path, if it has one, in the same two forms.
    pub paths: Vec<Pattern>,
    pub args: Vec<Pattern>,
    /// It has a placeholder that only a process can fill.
    pub takes_variables: bool,
}

impl Signature {
    /// One for each way to read the entry's command. Reads files.
    pub fn all_of(entry: &Arc<Entry>, rules: &Rules) -> Vec<Self> {
        let new = |words: Vec<String>, task_dir: Option<Pattern>| {
            Self::new(entry, words, task_dir, &|_| None, rules)
        };
        let mut signatures: Vec<Self> =
            entry.command_lines().into_iter().map(|words| new(words, None)).collect();
        // Of `npm start`, only the script that it ran may be left.
        if let Some((line, dir)) = signatures.iter().find_map(|signature| signature.task(rules)) {
            signatures.push(new(vec!["sh".to_owned(), "-c".to_owned(), line], Some(dir)));
        }
        for signature in &mut signatures {
            for places in [&mut signature.dirs, &mut signature.paths] {
                places.extend(places.first().and_then(Pattern::with_links_followed));
            }
        }
        signatures
    }

    /// The same, with the variables that one process has.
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
        let has_placeholder = words.iter().chain(&entry.cwd).any(|word| word.contains(['$', '{']));
        let launch = parse(words.iter().map(|word| entry.resolve(word, variables)), rules);
        let plugin = entry.origin.plugin.as_ref().map(|plugin| plugin.any_version.clone());
        let root = plugin.clone().or(entry.project.as_deref().map(Pattern::of_path));
        let cwd = entry.cwd.as_ref().and_then(|cwd| entry.resolve(cwd, variables).below(root.as_ref()));
        let cwd = task_dir.clone().or(cwd);
        let given_dir = launch.dir.as_ref().map(|dir| Pattern::from_spelled(dir));
        let dir = given_dir.and_then(|dir| dir.below(cwd.as_ref().or(root.as_ref()))).or(cwd);
        let path = Pattern::from_spelled(&launch.program).below(dir.as_ref().or(root.as_ref()));
        let depends_on_folder = matches!(launch.position, Position::Task | Position::Module);
        Self {
            entry: entry.clone(),
            name: Pattern::from_spelled(normal(&launch.name).as_bytes()),
            dirs: Vec::from_iter(dir.or(plugin.filter(|_| depends_on_folder))),
            paths: Vec::from_iter(path.filter(|_| launch.is_located())),
            args: wild_arguments(&words, &launch, rules),
            takes_variables: has_placeholder && was_asked.get(),
            words,
            task_dir,
            launch,
        }
    }

    /// The names under which to look for its processes.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        let paths = self.paths.iter().filter_map(|path| path.path_for(b"")).map(text::readable_path);
        paths.chain([self.launch.name.replace("$$", "$")]).map(|name| key(&name))
    }

    /// The command line behind `npm run TASK`, and the folder that it runs in.
    fn task(&self, rules: &Rules) -> Option<(String, Pattern)> {
        (self.launch.position == Position::Task).then_some(())?;
        let dir = self.dirs.first().cloned().or(self.entry.project.as_deref().map(Pattern::of_path))?;
        let version = self.entry.origin.plugin.as_ref().and_then(|plugin| plugin.folder.file_name());
        let manifest = dir.path_for(as_word(version.unwrap_or_default()))?.join("package.json");
        let manifest: serde_json::Value = serde_json::from_str(&files::read_text(&manifest, 1).ok()?).ok()?;
        let command = manifest["scripts"][&self.launch.name].as_str()?;
        let as_written = argv::parse(&Argv::exact(self.words.iter().map(String::as_str)), rules);
        let args = shlex::bytes::try_join(significant(&as_written.args).map(|arg| arg.as_slice())).ok()?;
        Some((format!("{command} {}", args.to_str_lossy()), dir))
    }
}

fn parse(words: impl Iterator<Item = Pattern>, rules: &Rules) -> Launch {
    argv::parse(&Argv::exact(words.map(|word| word.spelled())), rules)
}

/// Among the arguments every placeholder is a wildcard, whether or not we think we know its value.
fn wild_arguments(words: &[String], resolved: &Launch, rules: &Rules) -> Vec<Pattern> {
    let has_placeholder = words.iter().any(|word| word.contains(['$', '{', '~']));
    let wild = has_placeholder
        .then(|| parse(words.iter().map(|word| placeholders::expand(word, &|_, _| None)), rules));
    let wild = wild.filter(|wild| {
        (wild.args.len(), wild.options.len()) == (resolved.args.len(), resolved.options.len())
    });
    compared_arguments(wild.as_ref().unwrap_or(resolved)).map(|arg| Pattern::from_spelled(arg)).collect()
}

/// Two containers of one image differ in the options of `docker run` too.
pub fn compared_arguments(launch: &Launch) -> impl Iterator<Item = &BString> {
    let options = if launch.position == Position::Image { &launch.options[..] } else { &[] };
    significant(&launch.args).chain(significant(options).filter(|option| marker::token_in(option).is_none()))
}

/// Launchers swallow `--`, and /proc does not show empty arguments at the end.
pub fn significant(args: &[BString]) -> impl Iterator<Item = &BString> {
    args.iter().filter(|arg| !arg.is_empty() && *arg != "--")
}

pub fn normal(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

pub fn key(name: &str) -> String {
    normal(text::basename(name))
}
