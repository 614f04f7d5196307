//! A kernel's debug information: where it lies, and whether it is of this very build.

mod dwarf;
mod fields;
mod table;

use std::fs::{self, File};
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use bootbench_record::sharing::Part;

use self::dwarf::Vmlinux;
pub use self::table::LineTable;
use super::error::{KernelError, Problem};
use super::format::Image;
use super::package::Format;
use super::source::{Source, file_name, files_in};
use crate::cache_folder;

/// Where a `vmlinux` with DWARF may be.
pub enum DebugSource {
    /// In the folder that the kernel was built in, until the next `make`.
    Built(PathBuf),
    File(PathBuf),
    Package(PathBuf, Format),
}

impl DebugSource {
    /// Those that exist for a kernel's `file`, an image or a package, the quickest to read first.
    /// A file of another build is left out. Of a package, only its name is known before it is read.
    pub fn around(file: &Path, release: Option<&str>, image: &Image) -> Vec<Self> {
        let up = |levels| file.ancestors().nth(levels).unwrap_or(Path::new("/"));
        let mut found = Vec::new();
        if file_name(up(1)) == "boot" && file_name(up(3)) == "arch" {
            found.push(Self::Built(up(4).join("vmlinux")));
        }
        found.push(Self::Built(up(1).join("vmlinux")));
        // The image's folder, and the root of its system if it lies in `boot` or among the modules.
        let root = match (file_name(up(1)), file_name(up(2)), file_name(up(4))) {
            ("boot", ..) => up(2),
            (_, "modules", "usr") => up(5),
            (_, "modules", _) => up(4),
            _ => up(1),
        };
        if let Some(release) = release {
            found.push(Self::File(up(1).join(format!("vmlinux-{release}"))));
            found.extend(installed_paths(release).map(|path| Self::File(root.join(path))));
            // A package that was unpacked into a folder mostly lies in that folder, or beside it.
            let mut folders = vec![up(1), root];
            folders.extend(root.parent().filter(|_| root != up(1)));
            folders.dedup();
            let files = folders.into_iter().flat_map(files_in);
            let packages = files.filter(|file| is_debug_package(file_name(file), release));
            found.extend(packages.filter_map(|file| {
                let format = Format::of(&file).ok()??;
                Some(Self::Package(file, format))
            }));
        }
        let is_usable =
            |vmlinux: Vmlinux| vmlinux.has_lines() && check_build(&vmlinux, image).is_ok();
        found.retain(|source| match source {
            Self::Built(file) | Self::File(file) => Vmlinux::open(file).is_ok_and(is_usable),
            Self::Package(..) => true,
        });
        found
    }

    pub fn line_table(&self, image: &Image) -> Result<LineTable, KernelError> {
        let path = self.path();
        let read = || {
            let mut table = self.open(image)?.line_table()?;
            if let (Self::Built(_), Some(folder)) = (self, path.parent()) {
                table.find_sources(folder, fs::metadata(path)?.modified()?);
            }
            Ok(table)
        };
        read().map_err(|error| Problem::NoLines(error).at(path))
    }

    pub fn name_fields(&self, image: &Image, parts: &mut [&mut Part]) -> Result<(), KernelError> {
        let named = self
            .open(image)
            .and_then(|vmlinux| vmlinux.name_fields(parts));
        named.map_err(|error| Problem::NoFields(error).at(self.path()))
    }

    fn path(&self) -> &Path {
        let (Self::Built(path) | Self::File(path) | Self::Package(path, _)) = self;
        path
    }

    fn open(&self, image: &Image) -> io::Result<Vmlinux> {
        let vmlinux = match self {
            Self::Package(path, format) => Vmlinux::of(unpacked(path, *format)?),
            _ => Vmlinux::open(self.path())?,
        };
        check_build(&vmlinux, image).map(|()| vmlinux)
    }
}

fn check_build(vmlinux: &Vmlinux, image: &Image) -> io::Result<()> {
    Err(io::Error::other(
        match image.contains(&vmlinux.build_id()?) {
            Some(true) => return Ok(()),
            Some(false) => "it is of another build than the kernel's image",
            None => "the kernel's image cannot be unpacked, to check that it is of the same build",
        },
    ))
}

/// Debian's and Ubuntu's, and Fedora's.
fn installed_paths(release: &str) -> [String; 2] {
    [
        format!("usr/lib/debug/boot/vmlinux-{release}"),
        format!("usr/lib/debug/lib/modules/{release}/vmlinux"),
    ]
}

/// `linux-image-RELEASE-dbg_V_ARCH.deb`, the same with `-dbgsym`, or `kernel-debuginfo-RELEASE.rpm`.
fn is_debug_package(name: &str, release: &str) -> bool {
    // Fedora's flavours have the release `V+debug`, and its packages `V`.
    let version = release
        .rsplit_once('+')
        .map_or(release, |(version, _)| version);
    name.contains(&format!("-{release}-dbg"))
        || name.ends_with(&format!("-debuginfo-{version}.rpm"))
}

/// The package's `vmlinux`, in a file without a name. An ELF file cannot be read as a stream, and
/// this one is too large for a `/tmp` in memory.
fn unpacked(package: &Path, format: Format) -> io::Result<File> {
    let folder = cache_folder().unwrap_or_else(std::env::temp_dir);
    let mut copy = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder))?;
    let mut copied = None;
    let walked = Source::Package(package.into(), format).walk(&mut |member| {
        if member.name() != "vmlinux" && !member.name().starts_with("vmlinux-") {
            return Ok(ControlFlow::Continue(()));
        }
        copied = Some(io::copy(member.contents, &mut copy));
        Ok(ControlFlow::Break(()))
    });
    walked.map_err(|error| io::Error::other(error.into_problem().to_string()))?;
    copied.ok_or_else(|| io::Error::other("it holds no vmlinux"))??;
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_debug_package_is_known_by_its_kernels_release() {
        for (name, release, expected) in [
            (
                "linux-image-6.1.0-9-amd64-dbg_6.1.27-1_amd64.deb",
                "6.1.0-9-amd64",
                true,
            ),
            (
                "linux-image-6.1.0-9-cloud-amd64-dbg_6.1.27-1_amd64.deb",
                "6.1.0-9-amd64",
                false,
            ),
            (
                "linux-image-6.1.0-9-amd64_6.1.27-1_amd64.deb",
                "6.1.0-9-amd64",
                false,
            ),
            (
                "linux-image-6.12.3+deb13-amd64-dbg_6.12.3-1_amd64.deb",
                "6.12.3+deb13-amd64",
                true,
            ),
            (
                "linux-image-unsigned-6.8.0-3-generic-dbgsym_6.8.0-3.3_amd64.ddeb",
                "6.8.0-3-generic",
                true,
            ),
            (
                "kernel-debuginfo-6.9.4-200.fc40.x86_64.rpm",
                "6.9.4-200.fc40.x86_64",
                true,
            ),
            (
                "kernel-debuginfo-common-x86_64-6.9.4-200.fc40.x86_64.rpm",
                "6.9.4-200.fc40.x86_64",
                false,
            ),
        ] {
            assert_eq!(is_debug_package(name, release), expected, "{name}");
        }
    }
}
