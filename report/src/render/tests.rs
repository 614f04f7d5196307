//! Holds the published schemas to the reports' types.

use std::fs;
use std::path::Path;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::attribution::Attribution;
use crate::changes::Changes;
use crate::compare::Comparison;
use crate::explanation::Explanation;

fn assert_published<T: JsonSchema>(name: &str) {
    let generator = SchemaSettings::draft2020_12().for_serialize();
    let schema = generator.into_generator().into_root_schema_for::<T>();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../docs/{name}.schema.json"));
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        fs::write(&path, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
    }
    let published: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert!(
        published == schema.to_value(),
        "{name} changed: run this test with UPDATE_SCHEMAS=1"
    );
}

#[test]
fn the_published_schemas_are_those_of_the_reports() {
    assert_published::<Comparison>("comparison");
    assert_published::<Attribution>("attribution");
    assert_published::<Explanation>("explanation");
    assert_published::<Changes>("changes");
}
