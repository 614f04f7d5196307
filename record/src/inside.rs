//! `--inside`: what surrounds the tests.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::BadValue;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Inside {
    /// The root cgroup, where the kernel accounts for little.
    #[default]
    Bare,
    /// A cgroup as systemd makes one.
    Service,
    /// That, with namespaces and a seccomp filter.
    Container,
}

impl Inside {
    /// Of its boot parameter.
    pub const KEY: &str = "inside";

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::Service => "service",
            Self::Container => "container",
        }
    }
}

impl FromStr for Inside {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let mut all = [Self::Bare, Self::Service, Self::Container].into_iter();
        all.find(|inside| inside.as_str() == text)
            .ok_or_else(|| BadValue::new(text, "one of bare, service and container"))
    }
}
