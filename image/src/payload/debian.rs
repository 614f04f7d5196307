//! `deb:NAME` in `needs`: the files of an installed Debian package, and of all that it depends on.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::Command;

use super::error::Cause;

/// No program reads these.
const FOR_PEOPLE: [&str; 5] = ["doc", "info", "lintian", "locale", "man"];
const FIELDS: &str = "${db:Status-Status}\t${binary:Package}\t${Provides}\t${Depends}\n";

/// Folders too.
pub fn paths(package: &str) -> Result<Vec<PathBuf>, Cause> {
    let packages = with_dependencies(&query(&["--show", "--showformat", FIELDS])?, package);
    if packages.is_empty() {
        return Err(Cause::Invalid(format!(
            "the package {package:?} is not installed; install it, or correct `needs`"
        )));
    }
    let arguments = ["--listfiles", "--"]
        .into_iter()
        .chain(packages.iter().map(String::as_str));
    let listed = query(&Vec::from_iter(arguments))?;
    let paths = listed
        .lines()
        .filter(|line| line.starts_with('/'))
        .map(PathBuf::from);
    let is_for_people = |path: &PathBuf| {
        let below = path.strip_prefix("/usr/share");
        below.is_ok_and(|below| FOR_PEOPLE.iter().any(|folder| below.starts_with(folder)))
    };
    Ok(paths.filter(|path| !is_for_people(path)).collect())
}

fn query(arguments: &[&str]) -> Result<String, Cause> {
    let failed = |why: &str| {
        Cause::Invalid(format!(
            "`deb:` needs dpkg-query, which failed: {why}; name files instead"
        ))
    };
    let ran = Command::new("dpkg-query").args(arguments).output();
    let ran = ran.map_err(|error| failed(&error.to_string()))?;
    match ran.status.success() {
        true => Ok(String::from_utf8_lossy(&ran.stdout).into()),
        false => Err(failed(String::from_utf8_lossy(&ran.stderr).trim())),
    }
}

/// Without its version or architecture.
fn bare(relation: &str) -> &str {
    relation.trim().split([' ', ':']).next().unwrap_or_default()
}

/// `table` has the `FIELDS` of every package. Of alternatives, the first that is installed counts.
fn with_dependencies(table: &str, package: &str) -> BTreeSet<String> {
    let (mut real, mut provided) = (HashMap::new(), HashMap::new());
    for line in table.lines() {
        if let ["installed", name, provides, depends] = Vec::from_iter(line.split('\t'))[..] {
            real.entry(bare(name)).or_insert((name, depends));
            provided.extend(
                provides
                    .split(',')
                    .map(|other| (bare(other), (name, depends))),
            );
        }
    }
    provided.remove("");
    let (mut found, mut wanted) = (BTreeSet::new(), vec![package]);
    while let Some(choice) = wanted.pop() {
        let mut installed = choice
            .split('|')
            .map(bare)
            .filter_map(|name| real.get(name).or(provided.get(name)));
        if let Some(&(name, depends)) = installed.next()
            && found.insert(name.to_owned())
        {
            wanted.extend(depends.split(','));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_alternatives_virtual_packages_and_circles() {
        let table = "installed\ta\t\tgone | b:any (>= 1), awk\nconfig-files\tgone\t\t\n\
            installed\tb:amd64\t\ta\ninstalled\tmawk\tx, awk (= 1)\t\ninstalled\tother\t\t\n";
        assert_eq!(
            Vec::from_iter(with_dependencies(table, "a")),
            ["a", "b:amd64", "mawk"]
        );
        assert!(
            with_dependencies(table, "gone").is_empty() && with_dependencies(table, "").is_empty()
        );
    }
}
