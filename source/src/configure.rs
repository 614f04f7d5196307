//! From the wanted options to the `.config` of the commit that is checked out.

use std::fs;
use std::path::Path;

use bootbench_record::hash::sha256;
use bootbench_record::processor::Processor;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Setting};
use crate::error::Error;
use crate::git;
use crate::make::{Make, SEED_SCRIPT};
use crate::needs::Needs;
use crate::workshop::{Stop, Workshop};

const STAMP: &str = "configured.json";
/// All that Kconfig reads of the tree.
const KCONFIG_FILES: [&str; 3] = ["*Kconfig*", ":(glob)Makefile", "scripts"];
/// Stands in for Kbuild's script, which draws the layout of structures from `/dev/urandom`.
const FIXED_SEED: &str = r##"seed=6f4e1d0c9b2a87356f4e1d0c9b2a87356f4e1d0c9b2a87356f4e1d0c9b2a8735
echo $seed >"$1"
echo "#define RANDSTRUCT_HASHED_SEED \"$seed\"" >"$2"
"##;

/// What the build folder's `.config` was made from, so that it is not made again.
#[derive(Serialize, Deserialize)]
struct Stamp {
    inputs: String,
    added: Vec<Setting>,
}

pub struct Configured {
    pub config: Config,
    /// What the guest needed, and the wanted options lacked.
    pub added: Vec<Setting>,
}

/// `wanted` has `settings` in it. They win over the guest's needs.
pub fn configure(
    workshop: &mut Workshop,
    make: &Make,
    wanted: &Config,
    settings: &[Setting],
    needs: Needs,
) -> Result<Configured, Stop> {
    let folder = workshop.make_folder();
    let (path, unusable) = (folder.join(".config"), Error::in_cache(&folder));
    let rules = git::text(
        workshop
            .history
            .git()
            .args(["ls-files", "--stage"])
            .args(KCONFIG_FILES),
    )?;
    let inputs = sha256(format!("{wanted}{settings:?}{needs:?}{rules}").as_bytes());
    let stamp = fs::read(folder.join(STAMP)).ok();
    let stamp = stamp.and_then(|bytes| serde_json::from_slice::<Stamp>(&bytes).ok());
    if let Some(Stamp { added, .. }) = stamp.filter(|stamp| stamp.inputs == inputs)
        && let Ok(config) = Config::read(&path)
    {
        return Ok(Configured { config, added });
    }

    fs::create_dir_all(&folder).map_err(&unusable)?;
    fs::write(folder.join(STAMP), "").map_err(&unusable)?;
    if !folder.join(SEED_SCRIPT).exists() {
        fs::write(folder.join(SEED_SCRIPT), FIXED_SEED).map_err(&unusable)?;
    }
    let mut complete = |config: &Config| -> Result<Config, Stop> {
        run_olddefconfig(workshop, make, config, &path)?;
        Ok(Config::read(&path)?)
    };
    let Configured { config, added } =
        with_needs(wanted, settings, needs, make.processor, &mut complete)?;
    let stamp = Stamp { inputs, added };
    let written = serde_json::to_vec(&stamp).map_err(Into::into);
    written
        .and_then(|bytes| fs::write(folder.join(STAMP), bytes))
        .map_err(&unusable)?;
    let added = stamp.added;
    Ok(Configured { config, added })
}

/// Leaves the completed `config` in the file `path`.
pub fn run_olddefconfig(
    workshop: &mut Workshop,
    make: &Make,
    config: &Config,
    path: &Path,
) -> Result<(), Stop> {
    fs::write(path, config.to_string()).map_err(Error::in_cache(path))?;
    let mut command = make.command(&workshop.history.checkout, false);
    workshop.run(command.arg("olddefconfig").env("KCONFIG_CONFIG", path))
}

/// Completes `wanted`, with what the guest needs. What it lacks shows only once the defaults are in.
pub fn with_needs<E>(
    wanted: &Config,
    settings: &[Setting],
    needs: Needs,
    processor: Processor,
    complete: &mut dyn FnMut(&Config) -> Result<Config, E>,
) -> Result<Configured, E> {
    let mut config = complete(wanted)?;
    let mut added = needs.lacking_in(&config, processor);
    added.retain(|need| settings.iter().all(|setting| setting.name != need.name));
    if added
        .iter()
        .any(|need| wanted.get(&need.name) != Some(&need.value))
    {
        let more = [needs.settings(processor), added.clone(), settings.to_vec()];
        config = complete(&wanted.clone().with(more.concat()))?;
    }
    added.retain(|need| config.holds(need));
    Ok(Configured { config, added })
}
