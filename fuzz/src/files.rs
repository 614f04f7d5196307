//! Inputs as files, since most parsers take a path.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use memchr::memmem;
use tempfile::TempDir;

/// Stands between the files of an input that holds several.
const DIVIDER: &[u8] = b"\n--next file--\n";

/// Every input overwrites the last one's files.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

pub fn put(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.path().join(name);
    if !path.exists() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, []).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    fs::write(&path, bytes).unwrap();
    path
}

/// Deals the input's files out to `names`. Those left over become empty.
pub fn put_each<const N: usize>(names: [&str; N], mut input: &[u8]) -> [PathBuf; N] {
    names.map(|name| {
        let (file, rest) = input.split_at(memmem::find(input, DIVIDER).unwrap_or(input.len()));
        input = rest.strip_prefix(DIVIDER).unwrap_or_default();
        put(name, file)
    })
}

pub fn join(files: &[&[u8]]) -> Vec<u8> {
    files.join(DIVIDER)
}

/// A file of the repository, unpacked.
pub fn sample(path: impl AsRef<Path>) -> Vec<u8> {
    let path = repository().join(path);
    let bytes = fs::read(&path).unwrap();
    let mut unpacked = Vec::new();
    match GzDecoder::new(bytes.as_slice()).read_to_end(&mut unpacked) {
        Ok(_) => unpacked,
        Err(_) => bytes,
    }
}

/// The files in a folder of the repository whose names have this ending.
pub fn samples(folder: &str, ending: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(repository().join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_string_lossy().ends_with(ending));
    paths.sort();
    paths.iter().map(sample).collect()
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
