//! Where a plan's boots happen.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// This machine's QEMU.
    #[default]
    Qemu,
    Lava(Lab),
    /// Machines with a system of their own, which are rebooted.
    Installed,
    /// The running system, without a boot. Its plan is never stored.
    #[serde(skip)]
    Host,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lab {
    pub device_type: String,
    /// Replaces the job for QEMU devices. If relative, then to the plan's folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub job_template: Option<PathBuf>,
}
