//! Turns the built-in rules into JSON. Parsing them as TOML would be a quarter of the time of a `list`.
//!
//! Also sets `native_backend` for the systems that have one, and with it `wrap` and `run`.

use std::error::Error;
use std::path::Path;

const RULES: &str = "src/config/rules.toml";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-check-cfg=cfg(native_backend)");
    if ["linux", "macos", "windows"].contains(&std::env::var("CARGO_CFG_TARGET_OS")?.as_str()) {
        println!("cargo::rustc-cfg=native_backend");
    }
    println!("cargo::rerun-if-changed={RULES}");
    let rules: serde_json::Value = toml::from_str(&std::fs::read_to_string(RULES)?)?;
    let out_dir = std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    Ok(std::fs::write(Path::new(&out_dir).join("rules.json"), rules.to_string())?)
}
