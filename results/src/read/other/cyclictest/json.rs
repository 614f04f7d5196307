//! What cyclictest writes with `--json`.

use std::collections::BTreeMap;

use bootbench_record::state::{BUILD, RELEASE};
use serde::Deserialize;

use super::options::Options;
use super::threads::Thread;
use crate::read::other::run::Owner;

#[derive(Deserialize)]
pub struct Json {
    #[serde(default, alias = "cmdline:")]
    cmdline: String,
    #[serde(alias = "rt_test_version:")]
    rt_test_version: Option<String>,
    #[serde(default)]
    sysinfo: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    resolution_in_ns: u8,
    pub num_threads: Option<usize>,
    pub thread: BTreeMap<u32, Thread>,
}

impl Json {
    /// The object that `text` starts with, and its length.
    pub fn parse(text: &str) -> Option<(Self, usize)> {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Self>();
        let json = stream.next()?.ok()?;
        let is_ours = json.cmdline.is_empty() || json.cmdline.contains("cyclictest");
        (is_ours && !json.thread.is_empty()).then(|| (json, stream.byte_offset()))
    }

    pub fn owner(&self, title: Option<String>) -> Owner {
        let fact = |key| Some(self.sysinfo.get(key)?.as_str()?.to_owned());
        let mut owner = Owner::titled(title);
        owner.host = fact("nodename");
        for (key, name) in [(RELEASE, "release"), (BUILD, "version")] {
            owner.state.extend(fact(name).map(|it| (key.into(), it)));
        }
        if let Some(version) = &self.rt_test_version {
            owner.set_version(version);
        }
        owner
    }

    pub fn options(&self) -> Options {
        let mut options = match self.cmdline.as_str() {
            "" => Options::default(),
            words => Options::of_command(words),
        };
        options.in_nanoseconds = Some(self.resolution_in_ns == 1);
        options
    }
}

/// The last brace that `text` leaves open. Whole objects may precede a key that is not the first.
pub fn open_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().rposition(|byte| {
        depth += i64::from(byte == b'}') - i64::from(byte == b'{');
        depth < 0
    })
}
