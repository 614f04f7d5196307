//! What is refused about the commits that the user has named, before any of them is built.

use crate::builder::{Builder, Built, Version};
use crate::config::{Config, OFF, Setting};
use crate::error::Error;
use crate::history::Commit;
use crate::make::Make;
use crate::workshop::{Stop, Watch};

impl Builder {
    /// Refuses a tree that is not Linux, and a `--set` that none of `ends` takes. One is enough, since
    /// a series may bring the option.
    pub fn check(&self, ends: &[&Commit], watch: Watch) -> Result<(), Error> {
        let Some(make) = self.make() else {
            return Ok(());
        };
        let mut unmet = Vec::from_iter(
            self.settings()
                .iter()
                .map(|setting| (setting, String::new())),
        );
        for &end in ends.iter().rev() {
            if self.history.file(end, "Kconfig")?.is_none() {
                return Err(Error::BadInput(format!(
                    "{} of {} is not Linux; name a checkout of it with --tree, or give --build",
                    end.short_hash(),
                    self.history.repository.top().display()
                )));
            }
            if unmet.is_empty() {
                continue;
            }
            let Some(config) = self.config_at(end, make, watch)? else {
                // Its build will say what is wrong.
                return Ok(());
            };
            for (setting, why) in std::mem::take(&mut unmet) {
                if let Some(refusal) = self.refusal(setting, &config, end)? {
                    unmet.push((setting, if why.is_empty() { refusal } else { why }));
                }
            }
        }
        let lines = unmet
            .iter()
            .map(|(setting, why)| format!("--set {setting} does not hold: {why}"));
        match Vec::from_iter(lines).join("\n") {
            text if text.is_empty() => Ok(()),
            text => Err(Error::BadInput(text)),
        }
    }

    fn config_at(
        &self,
        commit: &Commit,
        make: &Make,
        watch: Watch,
    ) -> Result<Option<Config>, Error> {
        let version = Version::from(commit.clone());
        if let Some(Built::Kernel(kernel)) = self.kept(&version)?
            && let Some(config) = kernel.config()
        {
            return Ok(Some(config));
        }
        let mut workshop = self.enter(watch)?;
        workshop.check_out(commit)?;
        let config = match self.configure(&mut workshop, make, &version) {
            Ok(configured) => Some(configured.config),
            Err(Stop::Failed(_)) => None,
            Err(Stop::Error(error)) => return Err(error),
        };
        workshop.leave().map(|()| config)
    }

    fn refusal(
        &self,
        setting: &Setting,
        config: &Config,
        commit: &Commit,
    ) -> Result<Option<String>, Error> {
        let definition = format!(r"^\s*(menu)?config\s+{}\s*$", setting.name);
        let files = match config.get(&setting.name) {
            Some(_) if config.holds(setting) => return Ok(None),
            _ => self
                .history
                .grep(commit, &["-E", "-e", &definition], &["*Kconfig*"])?,
        };
        Ok(match files.first() {
            None => Some("this kernel has no such option; check its spelling".into()),
            Some(_) if config.holds(setting) => None,
            Some((file, _)) => Some(format!(
                "`make olddefconfig` makes it {}. See {file} for what it depends on, and for its values; set those too, or unset what selects it",
                config.get(&setting.name).unwrap_or(OFF)
            )),
        })
    }
}
