//! From the path that a user gave to the image, its configuration and the places of its other files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::config::Config;
use super::error::{KernelError, Problem};
use super::format::{Image, refuse_elf};
use super::member::Member;
use super::package::Format;
use super::source::{Source, file_name, files_in};
use crate::Arch;
use crate::compression::{Allowance, LARGEST_IMAGE, LARGEST_TEXT};

/// How far a package is read past what was looked for. A small one is thus checked to its end, and
/// a distribution's opens without unpacking its modules.
const READ_ON: u64 = 4 << 20;

pub const SYSTEM_MAP: &str = "System.map";
const MODULE_FOLDERS: [&str; 2] = ["lib/modules", "usr/lib/modules"];

pub struct Located {
    /// The package or the image, without links.
    pub file: PathBuf,
    pub image: Image,
    pub release: Option<String>,
    pub config: Option<Config>,
    /// Where modules and device trees may be.
    pub sources: Vec<Source>,
    /// Where its `System.map` may be, outside a package.
    pub map_files: Vec<PathBuf>,
}

pub fn locate(path: &Path) -> Result<Located, KernelError> {
    let unreadable = |error| Problem::Unreadable(error).at(path);
    let kind = path.metadata().map_err(unreadable)?;
    if kind.is_dir() {
        return bare_image(&image_in_folder(path).map_err(|problem| problem.at(path))?);
    }
    if !kind.is_file() {
        return Err(Problem::NoKernel.at(path));
    }
    match Format::of(path).map_err(unreadable)? {
        Some(format) => package(path, format),
        None => bare_image(path),
    }
}

/// Whether packages keep a kernel at this path.
fn is_image(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let stem = name.split('-').next().unwrap_or_default();
    let named = ["vmlinuz", "bzImage", "zImage", "Image", "Image.gz"].contains(&stem)
        || (stem.starts_with("kernel") && stem.ends_with(".img"));
    named && !name.ends_with(".hmac") && !name.ends_with("-virt.efi") && is_top_folder(folder)
}

fn is_config(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    (name == "config" || name.starts_with("config-")) && is_top_folder(folder)
}

/// `boot`, or the folder of one release's modules.
fn is_top_folder(folder: &str) -> bool {
    let above = folder.rsplit_once('/').unwrap_or_default().0;
    folder == "boot" || MODULE_FOLDERS.contains(&above)
}

fn package(path: &Path, format: Format) -> Result<Located, KernelError> {
    let source = Source::Package(path.into(), format);
    let (mut found, mut config) = (None::<(String, Vec<u8>)>, None);
    let mut enough = u64::MAX;
    source.walk(&mut |mut member| {
        if is_image(member.path) {
            enough = member.offset + member.size + READ_ON;
            match found.take().filter(|(known, _)| is_image(known)) {
                None => found = Some((member.path.into(), member.read(LARGEST_IMAGE)?)),
                Some((known, bytes)) if holds(&mut member, &bytes)? => found = Some((known, bytes)),
                Some((known, _)) => {
                    return Err(Problem::SeveralKernels(vec![known, member.path.into()]));
                }
            }
        } else if member.path.starts_with("boot/vmlinux-") {
            // PowerPC and MIPS boot a vmlinux, which is read so that the refusal can name them.
            if found.is_none() && member.size <= LARGEST_IMAGE {
                found = Some(("boot/vmlinux".into(), member.read(LARGEST_IMAGE)?));
            }
        } else if member.offset > enough {
            return Ok(ControlFlow::Break(()));
        } else if config.is_none() {
            config = config_in(member)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    let (inner, bytes) = found.ok_or_else(|| Problem::NoKernelInPackage.at(path))?;
    let image = Image::recognise(bytes).map_err(|problem| problem.at(&path.join(&inner)))?;
    let release = image.release().or_else(|| release_in(Path::new(&inner)));
    let mut sources = vec![source];
    if let Some(release) = &release {
        sources.extend(companions(path, format, release));
    }
    for companion in &sources[1..] {
        if config.is_none() {
            config = config_at_start(companion)?;
        }
    }
    Ok(Located {
        file: path.canonicalize().unwrap_or(path.into()),
        image,
        release,
        config,
        sources,
        map_files: Vec::new(),
    })
}

/// Compares without a second copy in memory.
fn holds(member: &mut Member, bytes: &[u8]) -> io::Result<bool> {
    let mut buffer = [0; 1 << 14];
    if member.size != bytes.len() as u64 {
        return Ok(false);
    }
    for expected in bytes.chunks(buffer.len()) {
        let found = &mut buffer[..expected.len()];
        member.contents.read_exact(found)?;
        if found != expected {
            return Ok(false);
        }
    }
    Ok(true)
}

fn config_in(mut member: Member) -> Result<Option<Config>, Problem> {
    Ok(match is_config(member.path) {
        true => Config::parse(member.path, &member.read(LARGEST_TEXT)?),
        false => None,
    })
}

fn config_at_start(package: &Source) -> Result<Option<Config>, KernelError> {
    let mut config = None;
    package.walk(&mut |member| {
        let far_enough = member.offset > 4 * READ_ON;
        config = config_in(member)?;
        Ok(match far_enough || config.is_some() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        })
    })?;
    Ok(config)
}

/// The other parts of a split kernel, such as `linux-modules-RELEASE_VERSION_ARCH.deb` and
/// `kernel-modules-core-RELEASE.rpm`.
fn companions(package: &Path, format: Format, release: &str) -> Vec<Source> {
    // Fedora's `kernel-debug-core-V.rpm` holds the release `V+debug`.
    let (release, family) = match (format, release.rsplit_once('+')) {
        (Format::Rpm, Some((version, flavour))) if !flavour.is_empty() => {
            (version, format!("kernel-{flavour}"))
        }
        (Format::Rpm, _) => (release, "kernel".into()),
        (Format::Deb, _) => (release, "linux".into()),
    };
    // Builds that share a release differ in what follows it in the name, unless it was renamed.
    let own_ending = file_name(package)
        .split_once(release)
        .map(|(_, ending)| ending);
    let is_part = |name: &str| {
        let (part, ending) = name
            .strip_prefix(&family)?
            .split_once(&format!("-{release}"))?;
        let same_build = match own_ending {
            Some(own) => own == ending || without_resigning(own).as_deref() == Some(ending),
            None => ending.starts_with('_') || ending == ".rpm",
        };
        let parts = ["-base", "-modules", "-modules-core", "-modules-extra"];
        Some(same_build && parts.contains(&part))
    };
    let folder = Path::new(".").join(package).with_file_name("");
    (files_in(&folder).into_iter())
        .filter(|file| file.is_file() && file_name(file) != file_name(package))
        .filter(|file| is_part(file_name(file)) == Some(true))
        .map(|file| Source::Package(file, format))
        .collect()
}

/// Ubuntu adds `+1` to the version of an image that it has signed again, and not to its modules'.
fn without_resigning(ending: &str) -> Option<String> {
    let (version, rest) = ending.rsplit_once('+')?;
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.starts_with('_').then(|| format!("{version}{rest}"))
}

/// In a built tree, or in an unpacked package.
fn image_in_folder(folder: &Path) -> Result<PathBuf, Problem> {
    let built = Arch::ALL.iter().filter_map(|arch| {
        let mut images = arch.built_images.iter().map(|image| folder.join(image));
        images.find(|image| image.is_file())
    });
    let releases = MODULE_FOLDERS
        .iter()
        .flat_map(|modules| files_in(&folder.join(modules)));
    let installed = (releases.chain([folder.join("boot")]))
        .flat_map(|top| files_in(&top))
        .filter(|file| {
            let relative = file.strip_prefix(folder).ok().and_then(Path::to_str);
            file.is_file() && relative.is_some_and(is_image)
        });
    let mut images: Vec<_> = built.chain(installed).flat_map(fs::canonicalize).collect();
    images.sort();
    images.dedup();
    if images.len() > 1 {
        let names = images.iter().map(|image| image.display().to_string());
        return Err(Problem::SeveralKernels(names.collect()));
    }
    // The tree of another architecture is refused for what it is.
    let vmlinux = Some(folder.join("vmlinux")).filter(|file| file.is_file());
    images.pop().or(vmlinux).ok_or(Problem::NoKernelInFolder)
}

fn read_image(path: &Path) -> Result<Image, Problem> {
    let mut file = BufReader::new(File::open(path).map_err(Problem::Unreadable)?);
    refuse_elf(file.fill_buf().map_err(Problem::Unreadable)?)?;
    Allowance::of(LARGEST_IMAGE).spend(file.get_ref().metadata()?.len())?;
    let bytes = Allowance::of(LARGEST_IMAGE).read(&mut file);
    Image::recognise(bytes.map_err(Problem::Unreadable)?)
}

fn bare_image(path: &Path) -> Result<Located, KernelError> {
    let read = |file: &Path| Allowance::of(LARGEST_TEXT).read(&mut File::open(file)?);
    let unreadable = |error| Problem::Unreadable(error).at(path);
    let image = read_image(path).map_err(|problem| problem.at(path))?;
    let file = path.canonicalize().map_err(unreadable)?;
    let release = image.release().or_else(|| release_in(&file));
    let (configs, folders) = surroundings(&file, release.as_deref());
    // It lies beside the configuration, and is named in the same way.
    let map_file = |config: &PathBuf| {
        let suffix = file_name(config).split_once("config").unwrap_or_default().1;
        config.with_file_name(format!("{SYSTEM_MAP}{suffix}"))
    };
    let map_files = configs.iter().map(map_file).collect();
    let mut configs = configs.iter().filter(|config| config.is_file());
    let config =
        configs.find_map(|file| Config::parse(&file.display().to_string(), &read(file).ok()?));
    let mut folders: Vec<_> = folders.iter().flat_map(fs::canonicalize).collect();
    folders.dedup();
    Ok(Located {
        file,
        image,
        release,
        config,
        sources: folders.into_iter().map(Source::Folder).collect(),
        map_files,
    })
}

/// Where an image's configuration may be, and the folders that may hold its other files.
fn surroundings(image: &Path, release: Option<&str>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let up = |levels| image.ancestors().nth(levels).unwrap_or(Path::new("/"));
    if file_name(up(1)) == "boot" && file_name(up(3)) == "arch" {
        return (vec![up(4).join(".config")], vec![up(4).into()]);
    }
    let Some(release) = release else {
        return Default::default();
    };
    let among_modules = file_name(up(2)) == "modules";
    let root = match among_modules {
        true if file_name(up(4)) == "usr" => up(5),
        true => up(4),
        false => up(2),
    };
    // The file's own name comes first: two builds in one folder often share a release.
    let suffix = release_in(image).unwrap_or(release.into());
    let mut configs = vec![up(1).join(format!("config-{suffix}"))];
    if among_modules {
        configs.extend([
            up(1).join("config"),
            root.join(format!("boot/config-{release}")),
        ]);
    }
    let folders = [
        "lib/modules/",
        "usr/lib/modules/",
        "usr/lib/linux-image-",
        "boot/dtb-",
        "boot/dtbs/",
    ];
    let folders = folders.map(|prefix| root.join(format!("{prefix}{release}")));
    (configs, folders.into())
}

/// From `vmlinuz-RELEASE` or `modules/RELEASE/vmlinuz`.
fn release_in(image: &Path) -> Option<String> {
    let folder = image.parent()?;
    if folder.parent().map(file_name) == Some("modules") {
        return Some(file_name(folder).into());
    }
    let (_, suffix) = file_name(image).split_once('-')?;
    let is_release = suffix.starts_with(|first: char| first.is_ascii_digit());
    is_release.then(|| suffix.into())
}
