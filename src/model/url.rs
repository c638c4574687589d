//! Separates a URL's host and path from its login and query, which hold its secrets.
//!
//! A URL parser would not do: it rejects or misreads a password with an unescaped `/`, `#` or `@`, and people write
//! those.

/// What is left of a URL without its login, query and fragment.
pub struct PublicUrl<'a> {
    /// The URL had a user name or a password.
    pub had_login: bool,
    /// The host, with its port.
    pub host: &'a str,
    /// The path with its leading slash, or the empty string.
    pub path: &'a str,
    /// The URL had a query or a fragment.
    pub had_query: bool,
}

/// The characters at which a path stops.
const QUERY_STARTS: [char; 3] = ['?', '#', ';'];

impl<'a> PublicUrl<'a> {
    /// Splits `rest`, which is what follows `scheme://`.
    ///
    /// Returns `None` if an `@` comes after a `?`, `#` or `;`: a password with a `?` looks just like a query with an
    /// `@`.
    pub fn split(scheme: &str, rest: &'a str) -> Option<Self> {
        let (before_query, query) = rest.split_at(rest.find(QUERY_STARTS).unwrap_or(rest.len()));
        if query.contains('@') {
            return None;
        }
        let login_end = login_end(scheme, before_query);
        let location = login_end.map_or(before_query, |at| &before_query[at + 1..]);
        let (host, path) = location.split_at(location.find('/').unwrap_or(location.len()));
        Some(Self { had_login: login_end.is_some(), host, path, had_query: !query.is_empty() })
    }
}

/// The position of the `@` that ends the login.
fn login_end(scheme: &str, text: &str) -> Option<usize> {
    let authority = text.split('/').next().unwrap_or(text);
    // In a Git URL, an `@` after the host names a revision.
    let is_git =
        scheme.starts_with("git") && has_valid_port(authority.rsplit('@').next().unwrap_or(authority));
    // A colon may begin a password with a `/` in it, whose `@` then comes after what looks like the host.
    let password_may_go_on = authority.contains(':') && !is_git;
    if password_may_go_on { text.rfind('@') } else { authority.rfind('@') }
}

/// Whether a host has a numeric port or none. This is false for a `user:password` that was mistaken for the host.
pub fn has_valid_port(host: &str) -> bool {
    let port = host.rsplit_once(':').map_or("", |(_, port)| port);
    host.ends_with(']') || port.chars().all(|c| c.is_ascii_digit())
}
