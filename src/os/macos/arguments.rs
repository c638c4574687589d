//! Splits `KERN_PROCARGS2` into argv and the environment.
//!
//! That record holds argc, the executable's path, padding, and then one run of strings. argc is as it was at exec, but
//! the strings are live memory: a process that sets its title leaves fewer than argc arguments, so taking argc strings
//! would show its environment variables, and their secrets, as arguments.
//!
//! A title is a text that a process writes over its own arguments, to change how `ps` shows it.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use super::kernel::{Kernel, Question};
use super::layout::{CTL_KERN, KERN_PROCARGS2};
use super::record::until_nul;
use crate::model::{Environ, Pid, text};

/// The size of a pointer. exec pads the path to a multiple of it.
const ALIGNMENT: usize = 8;

/// The strings that a process was started with.
pub struct Strings {
    /// The path that was given to exec.
    pub executable: PathBuf,
    /// The arguments. A rewritten title is followed by an empty word, as it is in /proc.
    pub words: Vec<BString>,
    /// The environment. `None` where System Integrity Protection hides it.
    pub environ: Option<Environ>,
}

impl Strings {
    /// Returns the arguments, with the program that was really started as the first.
    ///
    /// A framework build of Python re-executes itself from Python.app. The original path, which shows its venv, is left
    /// in `__PYVENV_LAUNCHER__`.
    pub fn words_as_given(mut self) -> Vec<BString> {
        let launcher = self.environ.as_ref().and_then(|environ| environ.get("__PYVENV_LAUNCHER__"));
        if let Some((first, launcher)) = self.words.first_mut().zip(launcher)
            && first.ends_with(b"/Python.app/Contents/MacOS/Python")
        {
            *first = launcher.to_owned();
        }
        self.words
    }
}

pub fn read(kernel: &dyn Kernel, pid: Pid) -> Option<Strings> {
    split(&kernel.whole(Question::Sysctl(&[CTL_KERN, KERN_PROCARGS2, pid])).ok()?)
}

/// Takes the record apart. `None` if it has another shape.
fn split(record: &[u8]) -> Option<Strings> {
    let (argc, rest) = record.split_first_chunk()?;
    let argc = usize::try_from(i32::from_ne_bytes(*argc)).ok()?;
    let executable = until_nul(rest);
    // Skipping every NUL instead would also skip an empty argv[0].
    let (padded, strings) = rest.split_at_checked((executable.len() + 1).next_multiple_of(ALIGNMENT))?;
    if padded[executable.len()..].iter().any(|&byte| byte != 0) {
        return None;
    }

    let mut words: Vec<&[u8]> = strings.split(|&byte| byte == 0).take(argc).collect();
    if words.len() != argc {
        return None;
    }
    // Strings for the dynamic loader follow even an empty environment. So if nothing follows argv, the environment is
    // hidden.
    let is_environ_hidden = length_of(&words) >= strings.len();
    let is_title = is_title(&words, executable);
    let argument_count = if is_title { 1 } else { argc - spilled_variables(&words, executable) };
    words.truncate(argument_count);
    let variables = if is_environ_hidden { None } else { strings.get(length_of(&words)..) };
    if is_title {
        words.push(b"");
    }
    Some(Strings {
        executable: text::as_path(executable).to_owned(),
        words: words.into_iter().map(BString::from).collect(),
        environ: variables.map(|variables| Environ(variables.to_vec())),
    })
}

/// Returns the bytes that the words take up, each with its NUL.
fn length_of(words: &[&[u8]]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}

/// Whether the first word is a title: all that follows it is cleared space and variables.
fn is_title(words: &[&[u8]], executable: &[u8]) -> bool {
    let [first, second, ..] = words else { return false };
    // `make CC=gcc` is no title: its first word is the program's name, and no cleared space follows that.
    if !second.is_empty() && is_programs_name(first, executable) {
        return false;
    }
    words[1..].iter().all(|word| word.is_empty() || may_be_variable(word))
}

/// Returns how many of the last words are variables that were counted as arguments.
///
/// A title with spaces can overwrite several arguments and leave the rest in place. Taking argc strings then runs on
/// into the environment: `node a b --last` becomes `my title`, `--last` and two variables.
fn spilled_variables(words: &[&[u8]], executable: &[u8]) -> usize {
    let [first, rest @ ..] = words else { return 0 };
    if !first.contains(&b' ') || is_programs_name(first, executable) {
        return 0;
    }
    rest.iter().rev().take_while(|word| may_be_variable(word)).count()
}

fn is_programs_name(word: &[u8], executable: &[u8]) -> bool {
    word.rsplit_str("/").next() == executable.rsplit_str("/").next()
}

fn may_be_variable(word: &[u8]) -> bool {
    word.contains(&b'=') && !word.starts_with(b"-")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::macos_model::procargs;

    const VARIABLES: &[u8] = b"TOKEN=secret\0npm_config_//host/:_auth=secret\0HOME=/u\0";

    fn words(strings: &Strings) -> Vec<&str> {
        strings.words.iter().map(|word| word.to_str().unwrap()).collect()
    }

    #[test]
    fn an_untouched_argv_is_read_as_it_was_given() {
        for argv in [
            &["node", "server.js", "", "--port=1"][..],
            &["", "-y"],
            &["/opt/node", "A=b"],
            &["renamed", "-e", "A=b"],
            &["renamed", "--a=b"],
            &["node"],
            &[],
        ] {
            let given: String = argv.iter().map(|word| format!("{word}\0")).collect();
            // Every length of padding.
            for folder in (0..8).map(|length| "d".repeat(length)) {
                let record =
                    procargs(argv.len(), &format!("/{folder}/node"), given.as_bytes(), Some(VARIABLES));
                let strings = split(&record).unwrap();
                assert_eq!(words(&strings), argv);
                assert_eq!(strings.environ.unwrap().get("TOKEN").unwrap(), "secret");
            }
        }
    }

    /// As libuv does it: the title, cut to fit, and NULs to the end of the last argument.
    #[test]
    fn a_title_of_any_length_spills_no_variable() {
        let space = "node\0npx\0-y\0a\0b\0c\0d\0".len();
        for length in 1..space {
            let title = &"npm exec mcp-server-git"[..length];
            let mut overwritten = title.as_bytes().to_vec();
            overwritten.resize(space, 0);
            let strings = split(&procargs(7, "/bin/node", &overwritten, Some(VARIABLES))).unwrap();
            assert_eq!(words(&strings), [title, ""]);
            assert_eq!(strings.environ.unwrap().get("TOKEN").unwrap(), "secret");
        }
    }

    #[test]
    fn nor_does_one_that_clears_nothing() {
        // It was `node a b --last`.
        let strings = split(&procargs(4, "/bin/node", b"my title\0--last\0", Some(VARIABLES))).unwrap();
        assert_eq!(words(&strings), ["my title", "--last"]);
        assert_eq!(strings.environ.unwrap().get("TOKEN").unwrap(), "secret");
    }

    #[test]
    fn a_framework_python_is_the_one_in_its_venv() {
        let first = |argv: &str| {
            let record =
                procargs(2, "/x", argv.as_bytes(), Some(b"__PYVENV_LAUNCHER__=/app/.venv/bin/python\0"));
            split(&record).unwrap().words_as_given().remove(0)
        };
        assert_eq!(first("/opt/Python.app/Contents/MacOS/Python\0a.py\0"), "/app/.venv/bin/python");
        assert_eq!(first("node\0a.js\0"), "node");
    }

    #[test]
    fn a_hidden_environment_is_not_an_empty_one() {
        let environ = |variables| split(&procargs(2, "/bin/sh", b"sh\0-c\0", variables)).unwrap().environ;
        assert!(environ(None).is_none() && environ(Some(b"")).is_some());
    }

    #[test]
    fn a_record_of_another_shape_is_refused() {
        let record = |argc: i32, rest: &[u8]| split(&[&argc.to_ne_bytes(), rest].concat());
        assert!(record(1, b"/sh\0\0\0\0\0sh\0").is_some());
        assert!(record(1, b"/sh\0sh\0A=b\0").is_none());
        assert!(record(-1, b"/sh\0\0\0\0\0sh\0").is_none());
        assert!(record(9, b"/sh\0\0\0\0\0sh\0").is_none());
        assert!(record(1, b"/sh").is_none());
    }

    proptest! {
        #[test]
        fn no_bytes_give_more_words_than_argc(argc in 0..6_i32, rest in "[a=/\\x00]{0,40}") {
            let strings = split(&[&argc.to_ne_bytes(), rest.as_bytes()].concat());
            prop_assert!(strings.is_none_or(|strings| strings.words.len() <= argc as usize));
        }
    }
}
