//! The command line of every `make`: the user's arguments, and ours for a build that repeats.

use std::env;
use std::path::Path;
use std::process::Command;
use std::thread::available_parallelism;

use bootbench_record::processor::Processor;

use crate::config::Config;
use crate::error::Error;
use crate::git::program_in;

/// The build's folder. Right below the sources, Kbuild names them by relative paths.
pub const FOLDER: &str = ".build";
/// It lies in that folder.
pub const SEED_SCRIPT: &str = "randstruct-seed.sh";
/// People export these for Kbuild, so they count as arguments. No other variable reaches it.
const HEEDED: [&str; 7] = [
    "ARCH",
    "CROSS_COMPILE",
    "LLVM",
    "LLVM_IAS",
    "KCFLAGS",
    "KCPPFLAGS",
    "KAFLAGS",
];
/// These only say where programs and their files are.
const PASSED_ON: [&str; 9] = [
    "PATH",
    "HOME",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_",
    "XDG_",
    "CCACHE_",
    "DISTCC_",
    "NIX_",
];
const OURS_TO_SET: [&str; 5] = [
    "O=",
    "KBUILD_OUTPUT=",
    "KCONFIG_CONFIG=",
    "-C",
    "--directory",
];
const FIXED: [(&str, &str); 6] = [
    ("KBUILD_BUILD_TIMESTAMP", "Thu Jan  1 00:00:00 UTC 2015"),
    ("KBUILD_BUILD_USER", "bootbench"),
    ("KBUILD_BUILD_HOST", "bootbench"),
    ("KBUILD_BUILD_VERSION", "1"),
    // Set but empty, it keeps git's state out of the release.
    ("LOCALVERSION", ""),
    ("LC_ALL", "C"),
];

#[derive(Clone, Debug)]
pub struct Make {
    /// Those that can change the kernel.
    pub arguments: Vec<String>,
    jobs: String,
    pub processor: Processor,
}

impl Make {
    /// Without `ARCH`, the architecture is that of the user's `config`, or else this machine's.
    pub fn new(given: &[String], config: Option<&Config>) -> Result<Self, Error> {
        if let Some(word) =
            (given.iter()).find(|word| OURS_TO_SET.iter().any(|own| word.starts_with(own)))
        {
            return Err(Error::BadInput(format!(
                "--make {word} would build outside the cache; leave it out, and choose the place with --cache"
            )));
        }
        let exported = HEEDED.iter().filter_map(|name| {
            let value = env::var(name).ok().filter(|value| !value.is_empty())?;
            Some(format!("{name}={value}"))
        });
        let is_jobs = |word: &String| word.starts_with("-j") || word.starts_with("--jobs");
        let (mut jobs, arguments): (Vec<_>, _) = exported.chain(given.to_vec()).partition(is_jobs);
        let cpus = available_parallelism().map_or(1, usize::from);
        let mut make = Self {
            arguments,
            jobs: jobs.pop().unwrap_or(format!("-j{cpus}")),
            processor: Processor::X86_64,
        };
        let is_on = |option| config.is_some_and(|config| config.is_built_in(option));
        let configured = [("X86", "x86_64"), ("ARM64", "arm64"), ("ARM", "arm")];
        let configured = configured.into_iter().find(|(option, _)| is_on(option));
        let asked = make.variable("ARCH").or(configured.map(|(_, arch)| arch));
        let asked = asked.unwrap_or(env::consts::ARCH);
        let (processor, arch, triple) = architecture(asked).ok_or_else(|| {
            Error::BadInput(format!(
                "bootbench has no guest for the architecture {asked}; give --make ARCH=x86_64, arm64 or arm"
            ))
        })?;
        let is_native = architecture(env::consts::ARCH).is_some_and(|(own, ..)| own == processor);
        if !is_native
            && make
                .variable("CROSS_COMPILE")
                .or(make.variable("LLVM"))
                .is_none()
        {
            make.arguments.push(format!("CROSS_COMPILE={triple}-"));
        }
        make.arguments.push(format!("ARCH={arch}"));
        Ok(Self { processor, ..make })
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let mut words = self.arguments.iter().rev();
        let value = words.find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        value.filter(|value| !value.is_empty())
    }

    /// The program that Kbuild takes for `variable`, by its name among GNU's tools and among LLVM's.
    fn tool(&self, variable: &str, gnu: &str, llvm: &str) -> String {
        let is_for_host = variable.starts_with("HOST");
        let prefix = self.variable("CROSS_COMPILE").filter(|_| !is_for_host);
        match (self.variable(variable), self.variable("LLVM")) {
            (Some(chosen), _) => chosen.into(),
            (None, Some(folder)) if folder.ends_with('/') => format!("{folder}{llvm}"),
            (None, Some(version)) if version.starts_with('-') => format!("{llvm}{version}"),
            (None, Some(_)) => llvm.into(),
            (None, None) => format!("{}{gnu}", prefix.unwrap_or_default()),
        }
    }

    pub fn compiler(&self) -> String {
        self.tool("CC", "gcc", "clang")
    }

    pub fn host_compiler(&self) -> String {
        self.tool("HOSTCC", "gcc", "clang")
    }

    pub fn linker(&self) -> String {
        self.tool("LD", "ld", "ld.lld")
    }

    pub fn archiver(&self) -> String {
        self.tool("AR", "ar", "llvm-ar")
    }

    pub fn image_target(&self) -> &'static str {
        match self.processor {
            Processor::X86_64 => "bzImage",
            Processor::Aarch64 => "Image",
            Processor::Armv7 => "zImage",
        }
    }

    /// `adds_dwarf` is for a configuration without it. The option would bring others that change the code.
    pub fn command(&self, checkout: &Path, adds_dwarf: bool) -> Command {
        let mut make = program_in(checkout, "make");
        let passed_on = env::vars_os().filter(|(name, _)| {
            PASSED_ON
                .iter()
                .any(|own| name.as_encoded_bytes().starts_with(own.as_bytes()))
        });
        make.env_clear().envs(passed_on).envs(FIXED);
        make.args([&format!("O={FOLDER}"), &self.jobs])
            .args(&self.arguments);
        // The build id covers the debug information, which would hold the cache's path.
        let dwarf = if adds_dwarf { " -g" } else { "" };
        let ours = format!("-fdebug-prefix-map={}=/linux{dwarf}", checkout.display());
        for flags in ["KCFLAGS", "KAFLAGS"] {
            make.arg(format!(
                "{flags}={} {ours}",
                self.variable(flags).unwrap_or_default()
            ));
        }
        make.arg(format!("gen-randstruct-seed=./{SEED_SCRIPT}"));
        let compiler = self.compiler();
        if which::which("ccache").is_ok() && !compiler.contains("ccache") {
            make.arg(format!("CC=ccache {compiler}"));
        }
        make
    }
}

/// With Kbuild's name for it, and that of its cross compiler.
fn architecture(name: &str) -> Option<(Processor, &'static str, &'static str)> {
    Some(match name {
        "x86_64" | "x86" => (Processor::X86_64, "x86_64", "x86_64-linux-gnu"),
        "arm64" | "aarch64" => (Processor::Aarch64, "arm64", "aarch64-linux-gnu"),
        "arm" => (Processor::Armv7, "arm", "arm-linux-gnueabihf"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make(words: &str) -> Result<Make, Error> {
        Make::new(&Vec::from_iter(words.split(' ').map(String::from)), None)
    }

    #[test]
    fn the_compiler_is_the_one_that_kbuild_takes() {
        for (words, compiler) in [
            ("LLVM=1", "clang"),
            ("LLVM=-19 ARCH=arm64", "clang-19"),
            ("LLVM=/opt/llvm/", "/opt/llvm/clang"),
            ("LLVM=1 CC=gcc-14", "gcc-14"),
            ("ARCH=arm", "arm-linux-gnueabihf-gcc"),
        ] {
            assert_eq!(make(words).unwrap().compiler(), compiler);
        }
    }

    #[test]
    fn the_number_of_jobs_is_no_part_of_a_kernel_and_another_folder_is_refused() {
        let [few, many] = ["-j1", "-j64"].map(|jobs| make(jobs).unwrap().arguments);
        assert_eq!(few, many);
        assert!(make("O=mine").is_err() && make("ARCH=riscv").is_err());
    }
}
