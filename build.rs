//! Turns the built-in rules into JSON. Parsing them as TOML would be a quarter of the time of a `list`.

use std::error::Error;
use std::path::Path;

const RULES: &str = "src/config/rules.toml";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={RULES}");
    let rules: serde_json::Value = toml::from_str(&std::fs::read_to_string(RULES)?)?;
    let out_dir = std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    Ok(std::fs::write(Path::new(&out_dir).join("rules.json"), rules.to_string())?)
}
