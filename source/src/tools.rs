//! The programs and headers that a build needs, and Debian's packages for them.

use std::path::Path;
use std::process::{Command, Stdio};

use bootbench_record::processor::Processor;

use crate::config::Config;
use crate::error::Error;
use crate::make::Make;

const ALWAYS: [&str; 5] = ["make", "bc", "bison", "flex", "perl"];
/// An option, and the program and the package that it needs.
const BY_OPTION: [(&str, &str, &str); 8] = [
    ("KERNEL_XZ", "xz", "xz-utils"),
    ("KERNEL_LZMA", "lzma", "xz-utils"),
    ("KERNEL_ZSTD", "zstd", "zstd"),
    ("KERNEL_LZ4", "lz4", "lz4"),
    ("KERNEL_LZO", "lzop", "lzop"),
    ("KERNEL_BZIP2", "bzip2", "bzip2"),
    ("IKHEADERS", "cpio", "cpio"),
    ("DEBUG_INFO_BTF", "pahole", "dwarves"),
];
const NEED_OPENSSL: [&str; 2] = ["SYSTEM_TRUSTED_KEYRING", "MODULE_SIG"];

/// Names all that is missing at once. Otherwise returns the versions of the compiler and the linker.
pub fn check(make: &Make, config: &Config) -> Result<String, Error> {
    let mut programs = Vec::from_iter(ALWAYS.map(|name| (name.to_owned(), name.to_owned())));
    for tool in [
        make.compiler(),
        make.host_compiler(),
        make.linker(),
        make.archiver(),
    ] {
        programs.extend(
            tool.split_whitespace()
                .filter(|word| !word.starts_with('-'))
                .map(|word| (word.into(), package_of(word))),
        );
    }
    let needed = BY_OPTION
        .into_iter()
        .filter(|(option, ..)| config.is_built_in(option));
    programs.extend(needed.map(|(_, program, package)| (program.into(), package.into())));
    let mut missing = programs;
    missing.retain(|(program, _)| which::which(program).is_err());

    let headers = [
        ("stdio.h", "libc6-dev", true),
        ("gelf.h", "libelf-dev", make.processor == Processor::X86_64),
        (
            "openssl/bio.h",
            "libssl-dev",
            NEED_OPENSSL.iter().any(|option| config.is_built_in(option)),
        ),
    ];
    for (header, package, is_needed) in headers {
        let mut include = command(&make.host_compiler());
        include.args(["-E", "-x", "c", "/dev/null", "-include", header]);
        if is_needed
            && include
                .output()
                .is_ok_and(|output| !output.status.success())
        {
            missing.push((header.into(), package.into()));
        }
    }
    missing.sort();
    missing.dedup();
    if !missing.is_empty() {
        let (names, mut packages): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
        packages.sort();
        packages.dedup();
        return Err(Error::Host(format!(
            "building this kernel needs {}, which this machine lacks; on Debian or Ubuntu:\n  apt install {}",
            names.join(", "),
            packages.join(" ")
        )));
    }
    let version = |tool: String| command(&tool).arg("--version").env("LC_ALL", "C").output();
    let first_line = |tool| {
        let printed = version(tool)
            .map(|output| output.stdout)
            .unwrap_or_default();
        String::from_utf8_lossy(&printed)
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    Ok([make.compiler(), make.linker()].map(first_line).join("\n"))
}

/// `tool` may have several words, as `ccache gcc` has.
fn command(tool: &str) -> Command {
    let mut words = tool.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).stdin(Stdio::null());
    command
}

fn package_of(program: &str) -> String {
    let name = Path::new(program)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let name = name.replace("ld.lld", "lld").replace("llvm-ar", "llvm");
    let (triple, tool) = name.rsplit_once('-').unwrap_or(("", &name));
    let package = match tool {
        "ld" | "ar" => format!("binutils-{triple}"),
        "gcc" => format!("gcc-{triple}"),
        _ => name.clone(),
    };
    package.trim_end_matches('-').replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_named_with_its_package() {
        for (program, package) in [
            ("gcc", "gcc"),
            ("gcc-14", "gcc-14"),
            ("ld", "binutils"),
            ("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"),
            ("x86_64-linux-gnu-ld", "binutils-x86-64-linux-gnu"),
            ("/opt/llvm/ld.lld-19", "lld-19"),
            ("llvm-ar", "llvm"),
        ] {
            assert_eq!(package_of(program), package);
        }
    }
}
