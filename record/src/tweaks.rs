//! What the guest changes about the machine before it measures. Each has a boot parameter.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{BadValue, name};

const KEEP: &str = "keep";

/// `None` and `false` leave a setting as the kernel chose it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tweaks {
    pub governor: Option<String>,
    pub move_irqs: bool,
    pub turbo: Option<bool>,
    pub smt: Option<bool>,
    /// Whether the deep idle states may be used.
    pub idle: Option<bool>,
    /// Only a boot with a results partition arms one.
    pub watchdog: bool,
}

impl Default for Tweaks {
    fn default() -> Self {
        Self {
            governor: Some("performance".into()),
            move_irqs: true,
            turbo: None,
            smt: None,
            idle: None,
            watchdog: true,
        }
    }
}

impl Tweaks {
    /// The usual ones, changed by a plan's `settings`.
    pub fn of(settings: &BTreeMap<String, String>) -> Result<Self, BadValue> {
        let mut tweaks = Self::default();
        let mut settings = settings.iter();
        settings.try_for_each(|(key, value)| tweaks.apply(key, value))?;
        Ok(tweaks)
    }

    pub(crate) fn apply(&mut self, key: &str, value: &str) -> Result<(), BadValue> {
        let switch = || match value {
            "on" => Ok(Some(true)),
            "off" => Ok(Some(false)),
            KEEP => Ok(None),
            _ => Err(BadValue::new(value, "one of on, off and keep")),
        };
        match (key, value) {
            ("governor", KEEP) => self.governor = None,
            ("governor", _) => self.governor = name::check(value).map(|()| Some(value.into()))?,
            ("irqs", "move" | KEEP) => self.move_irqs = value != KEEP,
            ("irqs", _) => return Err(BadValue::new(value, "one of move and keep")),
            ("turbo", _) => self.turbo = switch()?,
            ("smt", _) => self.smt = switch()?,
            ("idle", _) => self.idle = switch()?,
            ("watchdog", _) => self.watchdog = switch()? == Some(true),
            _ => return Err(BadValue::new(key, "one of bootbench's boot parameters")),
        }
        Ok(())
    }
}
