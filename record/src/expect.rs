//! Checks of the state that a guest found: `--expect NAME:KEY=VALUE`.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use crate::state::State;
use crate::{BadValue, stored_as_text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    /// A variant, a kernel, or `KERNEL/VARIANT`.
    pub name: String,
    pub key: String,
    /// A glob.
    pub value: String,
}

impl Expectation {
    /// Whether this is about the results called `variant`.
    pub fn concerns(&self, variant: &str) -> bool {
        self.name == variant || variant.split('/').any(|part| part == self.name)
    }

    /// Says what was found instead, if the expectation is not met.
    pub fn unmet_in(&self, state: &State) -> Option<String> {
        match state.get(&self.key) {
            Some(found) if WildMatch::new(&self.value).matches(found) => None,
            Some(found) => Some(format!(
                "expected {self}, but the guest found {}={found}",
                self.key
            )),
            None => Some(format!(
                "expected {self}, but the guest reported no `{}`",
                self.key
            )),
        }
    }
}

impl FromStr for Expectation {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        text.split_once(':')
            .and_then(|(name, check)| Some((name, check.split_once('=')?)))
            .filter(|(name, (key, _))| !name.is_empty() && !key.is_empty())
            .map(|(name, (key, value))| Self {
                name: name.into(),
                key: key.into(),
                value: value.into(),
            })
            .ok_or_else(|| BadValue::new(text, "of the form NAME:KEY=VALUE, such as on:pti=on"))
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}={}", self.name, self.key, self.value)
    }
}

stored_as_text!(Expectation);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_is_a_glob_and_a_missing_key_fails() {
        let expectation: Expectation = "on:vuln.meltdown=Mitigation:*".parse().unwrap();
        let state = |value: &str| State::from([("vuln.meltdown".into(), value.into())]);
        assert_eq!(expectation.unmet_in(&state("Mitigation: PTI")), None);
        assert!(
            expectation
                .unmet_in(&state("Vulnerable"))
                .unwrap()
                .contains("Vulnerable")
        );
        assert!(expectation.unmet_in(&State::new()).is_some());
        assert!(expectation.concerns("6.1/on") && !expectation.concerns("6.1/none"));
    }
}
