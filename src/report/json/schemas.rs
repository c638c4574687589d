//! The test that docs/schemas matches the JSON structs. With MCPREAP_WRITE_SCHEMAS set, it writes those files first.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use super::configs::ConfigsJson;
use super::doctor::DoctorJson;
use super::document::Warned;
use super::event::EventJson;
use super::explain::ClassifyJson;
use super::list::ListJson;
use super::setup::SetupJson;
use super::snapshot::SnapshotJson;
use super::{run::RunJson, sweep::SweepJson};

fn schema<T: JsonSchema>(title: &str) -> Schema {
    let mut schema =
        SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), title.into());
    schema
}

#[test]
fn the_committed_schemas_are_current() {
    for (name, schema) in [
        ("classify", schema::<Warned<ClassifyJson>>("mcpreap classify --json")),
        ("configs", schema::<Warned<ConfigsJson>>("mcpreap configs --json")),
        ("doctor", schema::<DoctorJson>("mcpreap doctor --json")),
        ("list", schema::<Warned<ListJson>>("mcpreap list --json and mcpreap tree --json")),
        ("run", schema::<RunJson>("mcpreap run --report")),
        ("setup", schema::<SetupJson>("mcpreap setup --json")),
        ("snapshot", schema::<Warned<SnapshotJson>>("mcpreap snapshot --json, and the snapshot file")),
        ("sweep", schema::<Warned<SweepJson>>("mcpreap sweep --json")),
        ("watch", schema::<EventJson>("One line of mcpreap watch --json")),
    ] {
        let path = format!("{}/docs/schemas/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let generated = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("MCPREAP_WRITE_SCHEMAS").is_some() {
            std::fs::write(&path, &generated).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).unwrap() == generated,
            "{name}.json has drifted: run packaging/generate"
        );
    }
}
