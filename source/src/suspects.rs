//! Which commits of a range touch a given file, function, variable or line.

use std::collections::{BTreeSet, HashMap};

use crate::error::Error;
use crate::git;
use crate::history::{Commit, History};
use crate::outline::identifiers;
use crate::patch::{self, Hunk, Patch, patches};

/// Where functions are looked for. Most of the kernel's bytes lie in the folders that are left out.
const SEARCHED: [&str; 9] = [
    "*.c",
    "*.h",
    "*.S",
    ":!Documentation",
    ":!tools",
    ":!sound",
    ":!drivers/gpu",
    ":!drivers/media",
    ":!drivers/net",
];
/// A name that more files define, such as one for each architecture, is looked for in the first of them.
const MOST_FILES: usize = 40;

/// It remembers what git has told it, since reading a long history takes seconds.
pub struct Suspects<'a> {
    history: &'a History,
    ends: [&'a Commit; 2],
    /// By name.
    defined_in: HashMap<String, BTreeSet<String>>,
    /// By path.
    patches: HashMap<String, Vec<Patch>>,
}

impl<'a> Suspects<'a> {
    pub fn new(history: &'a History, ends: [&'a Commit; 2]) -> Self {
        Self {
            history,
            ends,
            defined_in: HashMap::new(),
            patches: HashMap::new(),
        }
    }

    /// Reads the history of `files`, and of those that define `names` at either end. Returns all these files.
    pub fn look_into(&mut self, names: &[&str], files: &[&str]) -> Result<BTreeSet<String>, Error> {
        self.find_definitions(names)?;
        let defining = names.iter().filter_map(|&name| self.defined_in.get(name));
        let mut all = BTreeSet::from_iter(defining.flatten().cloned());
        all.extend(files.iter().map(|&file| file.into()));
        // A generated header has no history, and git refuses a path outside the tree.
        all.retain(|file| !file.starts_with(['/', '.']) && !file.is_empty());
        let unread = Vec::from_iter(all.iter().filter(|&file| !self.patches.contains_key(file)));
        if !unread.is_empty() {
            let mut log = self.history.git();
            log.args([
                "--literal-pathspecs",
                "log",
                "--no-merges",
                "--full-history",
            ]);
            let range = format!("{}..{}", self.ends[0].hash, self.ends[1].hash);
            let text = git::text(log.args(patch::OPTIONS).args([&range, "--"]).args(&unread))?;
            (self.patches).extend(unread.into_iter().map(|file| (file.clone(), Vec::new())));
            for patch in patches(&text) {
                self.patches
                    .entry(patch.path.clone())
                    .or_default()
                    .push(patch);
            }
        }
        Ok(all)
    }

    fn find_definitions(&mut self, names: &[&str]) -> Result<(), Error> {
        let is_name = |name: &str| identifiers(name).eq([name]);
        let mut unknown = names.to_vec();
        unknown.retain(|&name| is_name(name) && !self.defined_in.contains_key(name));
        (self.defined_in).extend(unknown.iter().map(|&name| (name.into(), BTreeSet::new())));
        // What the newer end lacks has been removed.
        for end in self.ends.into_iter().rev() {
            unknown.retain(|&name| self.defined_in[name].is_empty());
            if unknown.is_empty() {
                break;
            }
            let mut options = vec!["--fixed-strings", "--word-regexp"];
            options.extend(
                unknown
                    .iter()
                    .flat_map(|&name| ["-e", system_call(name).unwrap_or(name)]),
            );
            for (path, line) in self.history.grep(end, &options, &SEARCHED)? {
                let is_declaration = ["extern", "EXPORT"]
                    .iter()
                    .any(|word| line.starts_with(word))
                    || path.ends_with(".h") && line.ends_with(';');
                let is_definition = line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                    && !is_declaration;
                for &name in unknown
                    .iter()
                    .filter(|name| is_definition && mentions(&line, name))
                {
                    let files = self.defined_in.entry(name.into()).or_default();
                    files.extend((files.len() < MOST_FILES).then(|| path.clone()));
                }
            }
        }
        Ok(())
    }

    /// The hashes of the commits that changed one of `files`, which have been looked into.
    pub fn of_files(&self, files: &BTreeSet<String>) -> BTreeSet<&str> {
        self.with_hunk(files, |_| true)
    }

    /// Of those, the ones that changed the function or the variable `name`, or a use of it.
    pub fn of_name(&self, files: &BTreeSet<String>, name: &str) -> BTreeSet<&str> {
        let names = |text: &str| mentions(text, name);
        self.with_hunk(files, |hunk| names(&hunk.heading) || texts(hunk).any(names))
    }

    /// Of those, the ones that added or removed a line with this text, however it is indented.
    pub fn of_line(&self, files: &BTreeSet<String>, line: &str) -> BTreeSet<&str> {
        let is_it = |text: &str| text.split_whitespace().eq(line.split_whitespace());
        self.with_hunk(files, |hunk| texts(hunk).any(is_it))
    }

    fn with_hunk(
        &self,
        files: &BTreeSet<String>,
        is_meant: impl Fn(&Hunk) -> bool,
    ) -> BTreeSet<&str> {
        let patches = files
            .iter()
            .filter_map(|file| self.patches.get(file))
            .flatten();
        let meant = patches.filter(|patch| patch.hunks.iter().any(&is_meant));
        meant.map(|patch| patch.commit.as_str()).collect()
    }
}

/// `sys_dup` is written `SYSCALL_DEFINE1(dup, ...)`.
fn system_call(name: &str) -> Option<&str> {
    name.strip_prefix("sys_")
}

fn mentions(text: &str, name: &str) -> bool {
    let defined = text
        .split_once("SYSCALL_DEFINE")
        .and_then(|(_, rest)| identifiers(rest).nth(1));
    identifiers(text).any(|word| word == name) || defined.is_some() && defined == system_call(name)
}

fn texts(hunk: &Hunk) -> impl Iterator<Item = &str> {
    hunk.sides.iter().flatten().map(|(_, text)| text.as_str())
}
