//! Loads the kernel modules that the host packed, and applies the command line to them. The kernel
//! does that only for what is built in, and leaves the rest to modprobe.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs;
use std::path::Path;

use bootbench_record::params;
use rustix::io::Errno;
use rustix::system::init_module;

/// The parameters that list modules to leave out: modprobe's, the kernel's, dracut's and initramfs-tools'.
const BLACKLISTS: [&str; 4] = [
    "modprobe.blacklist",
    "module_blacklist",
    "rd.driver.blacklist",
    "blacklist",
];

pub struct Modules {
    /// The command line's words, up to the `--` after which they are PID 1's.
    words: Vec<String>,
    /// The words that were given to a module, or that kept one out.
    pub applied: BTreeSet<String>,
    /// No failure is fatal: whatever needed the module will say so.
    pub failures: Vec<String>,
}

impl Modules {
    pub fn new(cmdline: &str) -> Self {
        Self {
            words: params::for_kernel(cmdline).collect(),
            applied: BTreeSet::new(),
            failures: Vec::new(),
        }
    }

    /// Loads those that are not blacklisted, in the order given.
    pub fn load_all(&mut self, paths: &[String]) {
        for path in paths {
            if self.allows(name_in(path)) {
                self.load(path);
            }
        }
    }

    pub fn allows(&mut self, module: &str) -> bool {
        let lists = self.words.iter().filter_map(|word| word.split_once('='));
        let mut lists = lists.filter(|(key, _)| BLACKLISTS.contains(key));
        let found = lists.find(|(_, list)| list.split(',').any(|name| is_same(name, module)));
        self.applied
            .extend(found.map(|(key, _)| format!("{key}={module}")));
        found.is_none()
    }

    pub fn load(&mut self, path: &str) {
        let module = name_in(path);
        let parameters = self.parameters_of(module);
        match insert(&Path::new("/").join(path), &parameters.join(" ")) {
            Ok(true) => {
                let given = parameters.iter().map(|word| format!("{module}.{word}"));
                self.applied.extend(given);
            }
            Ok(false) => {}
            Err(error) if parameters.is_empty() => {
                self.failures.push(format!("cannot load {path}: {error}"));
            }
            Err(error) => self.failures.push(format!(
                "cannot load {path} with `{}`: {error}",
                parameters.join(" ")
            )),
        }
    }

    /// Each `MODULE.NAME=VALUE` as `NAME=VALUE`, with a value in quotes if it holds white space.
    fn parameters_of(&self, module: &str) -> Vec<String> {
        let parameter = |word: &String| {
            let (owner, parameter) = word.split_once('.')?;
            is_same(owner, module).then(|| match parameter.split_once('=') {
                Some((name, value)) if value.contains(char::is_whitespace) => {
                    format!("{name}=\"{value}\"")
                }
                _ => parameter.into(),
            })
        };
        self.words.iter().filter_map(parameter).collect()
    }
}

fn name_in(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.strip_suffix(".ko").unwrap_or(file)
}

/// In a module's name `-` and `_` are the same.
fn is_same(one: &str, other: &str) -> bool {
    one.replace('-', "_") == other.replace('-', "_")
}

/// Returns whether this call loaded the module.
fn insert(path: &Path, parameters: &str) -> std::io::Result<bool> {
    let image = fs::read(path)?;
    let is_loaded = match init_module(&image, &CString::new(parameters)?) {
        Ok(()) => true,
        // ENODEV: a driver for hardware that this machine does not have.
        Err(Errno::EXIST | Errno::NODEV) => false,
        Err(error) => return Err(error.into()),
    };
    fs::remove_file(path)?;
    Ok(is_loaded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_gets_its_own_parameters_as_modprobe_would_give_them() {
        let modules = Modules::new(
            "quiet virtio-blk.poll_queues=2 virtio_blk_x.a=1 root=virtio_blk.b libata.force=1.00:noncq \
             virtio_blk.dyndbg=\"func x +p\" virtio_blk.flag -- virtio_blk.late=1",
        );
        assert_eq!(
            modules.parameters_of(name_in("/bootbench/modules/virtio_blk.ko")),
            ["poll_queues=2", "dyndbg=\"func x +p\"", "flag"]
        );
        assert_eq!(modules.parameters_of("libata"), ["force=1.00:noncq"]);
        assert!(modules.parameters_of("ext4").is_empty());
    }

    #[test]
    fn every_blacklist_counts_and_is_recorded() {
        let mut modules = Modules::new(
            "modprobe.blacklist=uas,usb-storage modprobe.blacklist=ahci module_blacklist=nvme",
        );
        let allowed =
            ["usb_storage", "ahci", "nvme", "nvme_core", "usb"].map(|name| modules.allows(name));
        assert_eq!(allowed, [false, false, false, true, true]);
        assert!(modules.applied.contains("modprobe.blacklist=usb_storage"));
        assert_eq!(modules.applied.len(), 3);
    }
}
