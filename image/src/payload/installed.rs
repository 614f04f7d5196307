//! Completes a definition from what is installed on this machine.

use std::fs;
use std::path::Path;

use super::definition::Definition;
use super::error::Cause;

const VERSION: &str = "{version}";

/// Fills in the version, refuses a missing program by its package, and finds the cases.
pub fn complete(definition: &mut Definition) -> Result<(), Cause> {
    if let Some(path) = &definition.versions {
        let version = newest(path)?.unwrap_or("VERSION".into());
        for text in definition
            .needs
            .iter_mut()
            .chain(definition.env.values_mut())
        {
            *text = text.replace(VERSION, &version);
        }
    }
    if definition.root.is_some() {
        let asks = definition
            .tests
            .iter()
            .any(|test| !test.cases_from.is_empty());
        return match asks || !definition.packages.is_empty() {
            true => Err(Cause::Invalid(
                "`cases_from` and `packages` are about this machine, and cannot go with a `root`"
                    .into(),
            )),
            false => Ok(()),
        };
    }
    let search = definition.search_path().to_owned();
    for (program, package) in &definition.packages {
        if !search
            .split(':')
            .any(|folder| Path::new(folder).join(program).is_file())
        {
            let (program, package) = (program.clone(), package.clone());
            return Err(Cause::NotInstalled { program, package });
        }
    }
    definition.needs.extend(definition.packages.keys().cloned());
    (definition.tests.iter_mut()).try_for_each(|test| test.find_cases(&search))
}

/// The highest version for which `path` exists.
fn newest(path: &str) -> Result<Option<String>, Cause> {
    let (folder, _) = path.split_once(&format!("/{VERSION}/")).ok_or_else(|| {
        Cause::Invalid(format!(
            "`versions` must be a path with a folder {VERSION} in it"
        ))
    })?;
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let present = names.filter(|name| Path::new(&path.replace(VERSION, name)).exists());
    Ok(present
        .max_by_key(|name| Vec::from_iter(name.split('.').map(|part| part.parse::<u32>().ok()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_version_that_has_the_program_is_taken() {
        let top = tempfile::tempdir().unwrap();
        for folder in ["9.6/server", "15/server", "16/client"] {
            fs::create_dir_all(top.path().join(folder)).unwrap();
        }
        let path = format!("{}/{VERSION}/server", top.path().display());
        assert_eq!(newest(&path).unwrap().unwrap(), "15");
    }
}
