//! The files that a `--command` names.

use std::path::{Component, Path};

use super::error::Cause;
use super::load;
use super::system::System;
use super::tree::files_top;

/// Packs those below `folder` as the payload's own, and returns the others, for `needs`.
pub fn pack_named_files(
    system: &mut System,
    line: &str,
    folder: &Path,
) -> Result<Vec<String>, Cause> {
    let mut needs = Vec::new();
    for (index, piece) in line.split('>').enumerate() {
        let words = piece.split(|c: char| c.is_whitespace() || ";|&()<='\"`".contains(c));
        // What follows `>` is written, not read.
        for word in words
            .filter(|word| !word.is_empty())
            .skip(usize::from(index > 0))
        {
            let (path, source) = (Path::new(word), folder.join(word));
            let is_below = path
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            if !source.is_file() || load::is_mounted_over(path) {
                continue;
            } else if path.is_absolute() {
                needs.push(word.into());
            } else if is_below {
                let real = source.canonicalize().map_err(Cause::reading(&source))?;
                let place = files_top()
                    .join(path)
                    .components()
                    .collect::<std::path::PathBuf>();
                load::one(&mut system.tree, &real, &place)?;
            }
        }
    }
    Ok(needs)
}
