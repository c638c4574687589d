//! Writes the caller's home folder as `~` on Windows, where that folder often has a person's full name.

use crate::files::short_name;
use crate::model::text::readable_path;
use crate::os::{IS_WINDOWS, users};

/// Returns the text with `~` for each mention of the home folder. On other systems it stays as it is.
pub fn without_home(text: &str) -> String {
    let Some(home) = users::own_home().filter(|_| IS_WINDOWS) else { return text.to_owned() };
    // The folder may also be written with 8.3 short names, such as `C:\Users\JOHNSM~1`.
    let spellings = short_name(&home).into_iter().chain([home]);
    spellings.fold(text.to_owned(), |text, home| replace_folder(&text, &readable_path(home)))
}

/// Replaces the folder with `~`, in any case and with either separator.
fn replace_folder(text: &str, folder: &str) -> String {
    // Only ASCII characters are changed, so an offset in the folded text is also valid in `text`.
    let folded = |text: &str| text.to_ascii_lowercase().replace('/', "\\");
    let folder = folded(folder.trim_end_matches(['/', '\\']));
    let mut result = String::new();
    let mut done = 0;
    for (start, _) in folded(text).match_indices(&folder) {
        let end = start + folder.len();
        if end == text.len() || text[end..].starts_with(['/', '\\', ':']) {
            result += &text[done..start];
            result.push('~');
            done = end;
        }
    }
    result + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_folder_is_replaced() {
        let text = r"é C:\Users\Zoë\a and c:/users/Zoë/b, not C:\Users\Zoë2\c; C:\Users\Zoë";
        assert_eq!(replace_folder(text, r"C:\Users\Zoë\"), r"é ~\a and ~/b, not C:\Users\Zoë2\c; ~");
    }
}
