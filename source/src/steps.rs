//! From one configuration to another, one option at a time, with Kconfig's rules kept in every step.

use std::collections::HashSet;

use crate::config::{Config, OFF, Setting};
use crate::error::Error;

/// One option, set on top of all earlier ones.
#[derive(Clone, Debug, PartialEq)]
pub struct OptionStep {
    pub setting: Setting,
    /// What changed with it, by Kconfig's rules: what it selects, what depends on it, and the rest of its choice.
    pub along: Vec<Setting>,
    pub config: Config,
}

/// Fills in defaults and enforces dependencies, as `make olddefconfig` does.
pub type Complete<'a> = &'a mut dyn FnMut(&Config) -> Result<Config, Error>;

/// The options in which `new` differs from `old`, with their values in `new`.
pub fn differences(old: &Config, new: &Config) -> Vec<Setting> {
    let gone = old.settings().filter(|own| new.get(&own.name).is_none());
    let gone = gone.map(|own| Setting::new(&own.name, OFF));
    let all = new.settings().cloned().chain(gone);
    all.filter(|setting| !old.holds(setting)).collect()
}

/// Leads from `old` to `new`, which are complete. `settable` are the differences that a user can set, in
/// the order to try them. One that Kconfig does not take yet waits for what it depends on.
pub fn steps(
    [old, new]: [&Config; 2],
    settable: &[Setting],
    complete: Complete,
) -> Result<Vec<OptionStep>, Error> {
    let names: HashSet<_> = settable.iter().map(|setting| &setting.name).collect();
    // An option that a step brings into view gets its new value at once, and not its default.
    let unseen = new.settings().filter(|own| old.get(&own.name).is_none());
    let mut wanted = Config::default().with(unseen.chain(old.settings()).cloned());
    let (mut steps, mut state) = (Vec::<OptionStep>::new(), old.clone());
    let mut waiting = Vec::from_iter(settable);
    while !waiting.is_empty() {
        let before = steps.len();
        for setting in std::mem::take(&mut waiting) {
            if state.holds(setting) {
                continue;
            }
            let asked = wanted.clone().with([setting.clone()]);
            let config = complete(&asked)?;
            let mut along = differences(&state, &config);
            // Unsetting one of a choice gives its default, which neither end may have.
            let is_astray = |own: &Setting| {
                !new.holds(own) && (names.contains(&own.name) || is_choice(own, old, new))
            };
            if !config.holds(setting) || along.iter().any(is_astray) {
                waiting.push(setting);
                continue;
            }
            along.retain(|own| own.name != setting.name);
            (wanted, state) = (asked, config.clone());
            let setting = setting.clone();
            steps.push(OptionStep {
                setting,
                along,
                config,
            });
        }
        if steps.len() == before {
            break;
        }
    }
    // What no single option reaches is one last step.
    let mut left = differences(&state, new);
    let named = left.iter().position(|own| names.contains(&own.name));
    match (named, steps.last_mut()) {
        _ if left.is_empty() => {}
        (None, Some(last)) => {
            last.along.append(&mut left);
            last.config = new.clone();
        }
        (named, _) => steps.push(OptionStep {
            setting: left.remove(named.unwrap_or(0)),
            along: left,
            config: new.clone(),
        }),
    }
    Ok(steps)
}

/// Whether both ends show the option, and have it off.
fn is_choice(setting: &Setting, old: &Config, new: &Config) -> bool {
    [old, new]
        .iter()
        .all(|end| end.get(&setting.name) == Some(OFF))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `CHILD` needs `PARENT`, which selects `HELPER`. `A`, `B` and `C` are a choice whose default is `C`.
    fn kconfig(asked: &Config) -> Result<Config, Error> {
        let is_on = |name: &str| asked.is_built_in(name);
        let chosen = asked
            .settings()
            .filter(|own| own.value == "y" && own.name.len() == 1)
            .last();
        let chosen = chosen.map_or("C", |own| &own.name);
        let mut values = Vec::from_iter(["A", "B", "C"].map(|name| (name, name == chosen)));
        values.extend([("PARENT", is_on("PARENT")), ("PLAIN", is_on("PLAIN"))]);
        if is_on("PARENT") {
            values.extend([("HELPER", true), ("CHILD", is_on("CHILD"))]);
        }
        let setting = |(name, is_on)| Setting::new(name, if is_on { "y" } else { OFF });
        Ok(Config::default().with(values.into_iter().map(setting)))
    }

    fn told(ends: [&str; 2], order: &str) -> String {
        let [old, new] =
            ends.map(|words| kconfig(&Config::parse(&words.replace(' ', "\n")).unwrap()).unwrap());
        let all = differences(&old, &new);
        let settable = order
            .split(' ')
            .map(|name| all.iter().find(|own| own.name == name).unwrap().clone());
        let steps = steps([&old, &new], &Vec::from_iter(settable), &mut kconfig).unwrap();
        assert_eq!(differences(&steps.last().unwrap().config, &new), []);
        let step = |step: &OptionStep| {
            let along = Vec::from_iter(step.along.iter().map(|own| own.name.as_str()));
            format!(
                "{}={}({})",
                step.setting.name,
                step.setting.value,
                along.join(" ")
            )
        };
        Vec::from_iter(steps.iter().map(step)).join(" ")
    }

    #[test]
    fn an_option_comes_with_what_depends_on_it_and_a_choice_stays_whole() {
        let [plain, full] = ["A=y PLAIN=y", "B=y PARENT=y CHILD=y"];
        assert_eq!(
            told([plain, full], "CHILD A PLAIN PARENT B"),
            "PLAIN=n() PARENT=y(HELPER CHILD) B=y(A)"
        );
        assert_eq!(
            told([full, plain], "PARENT CHILD A B PLAIN"),
            "PARENT=n(HELPER CHILD) A=y(B) PLAIN=y()"
        );
    }
}
