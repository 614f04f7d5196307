//! The rules of `docs/architecture.md` that the compiler does not keep.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

/// A path from the crate's root.
type Module = Vec<String>;
/// For each module, every path with `::` that its code names.
type Modules = BTreeMap<Module, Vec<Vec<String>>>;

const CRATES: [(&str, &[&str]); 10] = [
    ("record", &[]),
    ("suite", &["record"]),
    ("init", &["record", "suite"]),
    ("image", &["record"]),
    ("source", &["record"]),
    ("counter", &["record"]),
    ("runner", &["counter", "image", "record"]),
    ("results", &["record"]),
    ("report", &["record", "results"]),
    (
        "workflow",
        &[
            "image", "record", "report", "results", "runner", "source", "suite",
        ],
    ),
];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Those below `folder`, without their tests.
fn modules(folder: &Path, parent: &[String]) -> Modules {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let own = [parent, &[name.into()]].concat();
        if path.is_dir() {
            found.extend(modules(&path, &own));
        } else if path.extension().unwrap() == "rs" && name != "tests" {
            let is_parent = ["mod", "lib", "main"].contains(&name);
            let module = if is_parent { parent.into() } else { own };
            found.insert(module, paths(&fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

fn paths(code: &str) -> Vec<Vec<String>> {
    let mut found = Paths(Vec::new());
    found.visit_file(&syn::parse_file(code).unwrap());
    found.0.retain(|path| path.len() > 1);
    found.0
}

struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_use(&mut self, before: &[String], tree: &UseTree) {
        let with = |step: String| [before, &[step]].concat();
        match tree {
            UseTree::Path(path) => self.add_use(&with(path.ident.to_string()), &path.tree),
            UseTree::Group(group) => group
                .items
                .iter()
                .for_each(|tree| self.add_use(before, tree)),
            UseTree::Name(name) => self.0.push(with(name.ident.to_string())),
            UseTree::Rename(renamed) => self.0.push(with(renamed.ident.to_string())),
            UseTree::Glob(_) => self.0.push(with("*".into())),
        }
    }
}

impl<'a> Visit<'a> for Paths {
    fn visit_item_use(&mut self, item: &'a ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &'a syn::Path) {
        (self.0).push(
            path.segments
                .iter()
                .map(|step| step.ident.to_string())
                .collect(),
        );
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &'a ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }
}

/// The module that `path`, written in `user`, leads into. `None` for another crate or a type.
fn resolve(modules: &Modules, user: &Module, path: &[String]) -> Option<Module> {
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
                let mut passed_on = modules[&module].iter();
                let original = passed_on.find(|path| path.last() == Some(step))?;
                return resolve(modules, &module, original);
            }
            _ => break,
        }
    }
    Some(module)
}

/// The modules that are on a circle or between two. A module stands for all below it.
fn circles(modules: &Modules) -> BTreeSet<(String, String)> {
    let mut uses = BTreeSet::new();
    for (user, paths) in modules {
        for used in paths.iter().filter_map(|path| resolve(modules, user, path)) {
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
            .map(|&(path, code)| (module(path), paths(code)));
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

/// The crates of this workspace that the one in `folder` depends on, outside its tests.
fn own_crates(folder: &str) -> Vec<String> {
    let manifest = fs::read_to_string(repository().join(folder).join("Cargo.toml")).unwrap();
    let manifest: toml::Table = manifest.parse().unwrap();
    let names = manifest["dependencies"].as_table().unwrap().keys();
    names
        .filter_map(|name| Some(name.strip_prefix("bootbench-")?.into()))
        .collect()
}

#[test]
fn the_command_line_reaches_targets_images_and_tests_only_through_workflows() {
    assert_eq!(
        own_crates("."),
        ["init", "record", "report", "results", "workflow"]
    );
}

#[test]
fn each_crate_uses_only_the_crates_that_it_may() {
    for (name, allowed) in CRATES {
        assert_eq!(own_crates(name), allowed, "{name}");
    }
}

#[test]
fn report_touches_no_file_and_no_process() {
    for (module, paths) in modules(&repository().join("report/src"), &[]) {
        let impure = |step: &String| ["fs", "process", "env", "net"].contains(&step.as_str());
        let mut paths = paths.into_iter();
        let found = paths.find(|path| path[0] == "std" && path.iter().any(impure));
        assert_eq!(found, None, "{module:?}");
    }
}
