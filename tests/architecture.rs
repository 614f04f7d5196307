//! The rules of `docs/architecture.md` that the compiler does not keep.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A path from the crate's root.
type Module = Vec<String>;

const CRATES: [(&str, &[&str]); 8] = [
    ("record", &[]),
    ("suite", &["record"]),
    ("init", &["record", "suite"]),
    ("image", &["record"]),
    ("counter", &["record"]),
    ("runner", &["counter", "image", "record"]),
    ("results", &["record"]),
    ("report", &["record", "results"]),
];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The code of each module below `folder`, without comments and tests.
fn modules(folder: &Path, parent: &[String]) -> BTreeMap<Module, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let own = [parent, &[name.into()]].concat();
        if path.is_dir() {
            found.extend(modules(&path, &own));
        } else if path.extension().unwrap() == "rs" && name != "tests" {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code = lines.filter(|line| !line.trim_start().starts_with("//"));
            let is_parent = ["mod", "lib", "main"].contains(&name);
            let module = if is_parent { parent.into() } else { own };
            found.insert(module, code.collect::<Vec<_>>().join("\n"));
        }
    }
    found
}

/// Every path with `::` in it, with those in braces spelt out.
fn paths(code: &str) -> Vec<Vec<String>> {
    let (mut found, mut prefixes) = (Vec::new(), vec![String::new()]);
    for piece in code.split_inclusive(|c: char| !c.is_alphanumeric() && !"_:*".contains(c)) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && !"_:*".contains(c));
        let path = format!("{}{word}", prefixes.last().unwrap());
        if piece.ends_with("::{") {
            prefixes.push(path);
        } else if !word.is_empty() && path.contains("::") {
            found.push(path.split("::").map(String::from).collect());
        }
        if piece.ends_with('}') && prefixes.len() > 1 {
            prefixes.pop();
        }
    }
    found
}

/// The module that `path`, written in `user`, leads into. `None` for another crate or a type.
fn resolve(modules: &BTreeMap<Module, String>, user: &Module, path: &[String]) -> Option<Module> {
    let mut module = user.clone();
    for (index, step) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(step)].concat();
        match step.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if modules.contains_key(&child) => module = child,
            _ if index == 0 => return None,
            // The root's own words are for all to use. What it passes on is its owner's.
            _ if module.is_empty() => {
                let mut passed_on = paths(&modules[&module]).into_iter();
                let original = passed_on.find(|path| path.last() == Some(step))?;
                return resolve(modules, &module, &original);
            }
            _ => break,
        }
    }
    Some(module)
}

/// The modules that are on a circle or between two. A module stands for all below it.
fn circles(modules: &BTreeMap<Module, String>) -> BTreeSet<(String, String)> {
    let mut uses = BTreeSet::new();
    for (user, code) in modules {
        for used in (paths(code).iter()).filter_map(|path| resolve(modules, user, path)) {
            let shared = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
            let [from, to] =
                [user, &used].map(|module| module[..module.len().min(shared + 1)].join("::"));
            uses.extend((from != to).then_some((from, to)));
        }
    }
    loop {
        let before = uses.clone();
        uses.retain(|(from, to)| {
            before.iter().any(|(_, used)| used == from) && before.iter().any(|(user, _)| user == to)
        });
        if uses == before {
            return uses;
        }
    }
}

#[test]
fn no_crate_has_a_circle_between_its_modules() {
    let folders = CRATES.map(|(name, _)| format!("{name}/src"));
    for folder in folders.iter().map(String::as_str).chain(["cli"]) {
        let modules = modules(&repository().join(folder), &[]);
        assert!(modules.len() > 3, "{folder}");
        assert_eq!(circles(&modules), BTreeSet::new(), "in {folder}");
    }
}

#[test]
fn a_circle_through_a_parent_or_the_root_is_seen() {
    let count = |sources: &[(&str, &str)]| {
        let module = |path: &str| path.split_terminator('/').map(String::from).collect();
        let sources = sources
            .iter()
            .map(|&(path, code)| (module(path), code.into()));
        circles(&sources.collect()).len()
    };
    let parent = ("a", "fn f() { b::g() }");
    assert_eq!(count(&[("", ""), parent, ("a/b", "use super::{Word};")]), 2);
    assert_eq!(count(&[("", ""), parent, ("a/b", "use crate::Word;")]), 0);
    let root = ("", "pub use a::{A, Other};");
    assert_eq!(
        count(&[root, ("a", "use crate::b;"), ("b", "use crate::A;")]),
        2
    );
}

#[test]
fn each_crate_uses_only_the_crates_that_it_may() {
    for (name, allowed) in CRATES {
        let manifest = fs::read_to_string(repository().join(name).join("Cargo.toml")).unwrap();
        let lines = manifest
            .lines()
            .take_while(|line| *line != "[dev-dependencies]");
        let used = lines.filter_map(|line| line.strip_prefix("bootbench-")?.split('.').next());
        assert_eq!(used.collect::<Vec<_>>(), allowed, "{name}");
    }
}

#[test]
fn report_touches_no_file_and_no_process() {
    for (module, code) in modules(&repository().join("report/src"), &[]) {
        let impure = |step: &String| ["fs", "process", "env", "net"].contains(&step.as_str());
        let mut paths = paths(&code).into_iter();
        let found = paths.find(|path| path[0] == "std" && path.iter().any(impure));
        assert_eq!(found, None, "{module:?}");
    }
}
