//! What a kernel's tree says of its options: which ones a user can set, and which code each one decides on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use crate::error::Error;
use crate::history::{Commit, History};
use crate::outline::identifiers;

const ELSEWHERE: [&str; 5] = [
    ":!Documentation",
    ":!tools",
    ":!samples",
    ":!*config",
    ":!*Kconfig*",
];

/// The code that an option decides on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gate {
    /// Source files that test it or that it builds. One that ends in `/` or `.` stands for all that begin so.
    pub paths: BTreeSet<String>,
    /// It sets flags of the compiler, or a header tests it, so it can change code that does not name it.
    pub reaches_further: bool,
}

impl Gate {
    pub fn covers(&self, file: &str) -> bool {
        self.paths
            .iter()
            .any(|path| file == path || path.ends_with(['/', '.']) && file.starts_with(path))
    }

    fn add(&mut self, path: &str, line: &str) {
        let name = Path::new(path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        if !name.starts_with("Makefile") && !name.starts_with("Kbuild") {
            self.reaches_further |= !path.ends_with(".c");
            self.paths.insert(path.into());
            return;
        }
        let folder = &path[..path.len() - name.len()];
        let products = line
            .split_once('=')
            .map_or("", |(_, products)| products)
            .split_whitespace();
        let products = products.filter(|word| word.ends_with(".o") || word.ends_with('/'));
        let products =
            Vec::from_iter(products.map(|word| format!("{folder}{}", word.trim_end_matches('o'))));
        self.reaches_further |= products.is_empty();
        self.paths.extend(products);
    }
}

impl History {
    /// By the option's name.
    pub fn gates(&self, commit: &Commit, names: &[&str]) -> Result<HashMap<String, Gate>, Error> {
        let words = Vec::from_iter(names.iter().map(|name| format!("CONFIG_{name}")));
        let mut options = vec!["--fixed-strings", "--word-regexp"];
        options.extend(words.iter().flat_map(|word| ["-e", word]));
        let mut gates = HashMap::<String, Gate>::from_iter(
            names.iter().map(|&name| (name.into(), Gate::default())),
        );
        for (path, line) in self.grep(commit, &options, &ELSEWHERE)? {
            for name in identifiers(&line).filter_map(|word| word.strip_prefix("CONFIG_")) {
                gates
                    .get_mut(name)
                    .into_iter()
                    .for_each(|gate| gate.add(&path, &line));
            }
        }
        Ok(gates)
    }

    /// The names of the options that have a prompt. `None` for a tree without Kconfig files.
    pub(crate) fn settable_options(
        &self,
        commit: &Commit,
    ) -> Result<Option<HashSet<String>>, Error> {
        let lines =
            r#"^\s*((menu)?config\s+\w+|choice\s*$|(bool|tristate|int|hex|string|prompt)\s*["'])"#;
        let found = self.grep(commit, &["-E", "-e", lines], &["*Kconfig*"])?;
        let (mut names, mut last) = (HashSet::new(), None);
        for (_, line) in &found {
            let mut words = identifiers(line);
            match words.next() {
                Some("config" | "menuconfig" | "choice") => last = words.next(),
                _ => names.extend(last.map(String::from)),
            }
        }
        Ok((!found.is_empty()).then_some(names))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_covers_what_it_builds_and_flags_reach_everywhere() {
        let mut gate = Gate::default();
        gate.add("mm/Makefile", "obj-$(CONFIG_X) += usercopy.o kasan/");
        gate.add("fs/open.c", "#ifdef CONFIG_X");
        let files = [
            "mm/usercopy.c",
            "mm/kasan/a.c",
            "fs/open.c",
            "mm/usercopy2.c",
            "fs/read.c",
        ];
        assert_eq!(
            files.map(|file| gate.covers(file)),
            [true, true, true, false, false]
        );
        assert!(!gate.reaches_further);
        gate.add(
            "Makefile",
            "KBUILD_CFLAGS-$(CONFIG_X) += -fzero-call-used-regs",
        );
        assert!(gate.reaches_further);
    }
}
