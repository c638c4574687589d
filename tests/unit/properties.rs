//! What the property tests share.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, unless PROPTEST_RNG_SEED asks for others.
pub fn seeded(cases: u32) -> Config {
    let usual = Config::default();
    let rng_seed = if usual.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { usual.rng_seed };
    Config { cases, rng_seed, failure_persistence: None, ..usual }
}

/// Words that mean something to the parsers, glued to each other and to arbitrary bytes.
pub fn awkward_word() -> impl Strategy<Value = bstr::BString> {
    const MEANINGFUL: &[&str] = &[
        "npx", "npm", "exec", "uv", "run", "docker", "sh", "env", "python3", "java", "mcp", "-c", "-m", "-e",
        "-H", "-S", "-jar", "-", "--", "=", "@", "/", ":", "://", "?", "&", ";", "'", "\"", "\\", "{", "}",
        " ", "é", "--token", "-D",
    ];
    let piece = prop_oneof![
        5 => prop::sample::select(MEANINGFUL).prop_map(Vec::from),
        1 => prop::collection::vec(any::<u8>(), 0..6),
    ];
    prop_oneof![2 => piece.clone(), 1 => prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())].prop_map(Into::into)
}
