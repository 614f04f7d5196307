//! The data of bootbench and its stored forms: plans, records, serial logs and run folders.

pub mod boot;
pub mod catalogue;
pub mod counting;
pub mod cpu_list;
pub mod draws;
pub mod expect;
pub mod folder;
pub mod hash;
pub mod inside;
pub mod journal;
pub mod measurement;
pub mod name;
pub mod operations;
pub mod orders;
pub mod params;
pub mod paths;
pub mod payload;
pub mod plan;
pub mod processor;
pub mod profile;
pub mod reason;
pub mod record;
pub mod release;
pub mod routines;
pub mod schedule;
pub mod scratch;
pub mod selection;
pub mod serial;
pub mod sharing;
pub mod size;
pub mod state;
pub mod switches;
pub mod symbols;
pub mod turns;
pub mod tweaks;

/// Serde writes and reads the type through its `Display` and `FromStr`.
macro_rules! stored_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use stored_as_text;

/// A value typed by a user that is not of the form asked for.
#[derive(Debug, thiserror::Error)]
#[error("`{found}` is not {expected}")]
pub struct BadValue {
    found: String,
    expected: &'static str,
}

impl BadValue {
    pub fn new(found: &str, expected: &'static str) -> Self {
        let found = found.escape_debug().to_string();
        Self { found, expected }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
