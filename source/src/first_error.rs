//! What a failed build's log says went wrong.

/// The first line that holds one of a row's signs counts. Later rows only follow from earlier ones.
const SIGNS: [&[&str]; 2] = [
    &[
        "error:",
        "Error:",
        "ERROR:",
        "error[",
        "undefined reference",
        "multiple definition",
        "No rule to make",
        ": not found",
        "command not found",
        "syntax error",
    ],
    &["***"],
];
/// The machine failed, and the commit may be sound.
const OF_THE_HOST: [&str; 6] = [
    "No space left on device",
    "Disk quota exceeded",
    "File size limit exceeded",
    "Killed signal terminated program",
    "Cannot allocate memory",
    "out of memory allocating",
];
const LONGEST: usize = 300;

/// Where no line looks like an error, the last. Paths are relative to the tree.
pub fn first_error(log: &str) -> Option<String> {
    let found = SIGNS.iter().find_map(|signs| line_with(log, signs));
    let line = found.or_else(|| log.lines().rfind(|line| !line.trim().is_empty()))?;
    Some(format!(
        "{:.LONGEST$}",
        line.trim().replace("/linux/.build/", "").replace("../", "")
    ))
}

/// Whether the compiler has rejected a line of the kernel's own, as it will every time. A header that
/// is missing, or a fault in one of the build's tools, may be cured by installing a package.
pub fn is_lasting(first_error: &str) -> bool {
    let Some((place, _)) = first_error.split_once(": error: ") else {
        return false;
    };
    let is_of_the_host = ["/", "scripts/", "tools/", "certs/"]
        .iter()
        .any(|folder| place.starts_with(folder));
    let parts = Vec::from_iter(place.split(':'));
    !is_of_the_host
        && !place.contains("/tools/")
        && matches!(parts[..], [_file, line, column] if [line, column].iter().all(|number| number.parse::<u32>().is_ok()))
}

pub fn fault_of_the_host(log: &str) -> Option<&str> {
    line_with(log, &OF_THE_HOST)
}

fn line_with<'a>(log: &'a str, signs: &[&str]) -> Option<&'a str> {
    log.lines()
        .find(|line| signs.iter().any(|sign| line.contains(sign)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rejected_line_of_the_kernel_lasts() {
        assert!(is_lasting("fs/a.c:3:1: error: 'x' undeclared"));
        for passing in [
            "fs/a.c:3:1: fatal error: openssl/bio.h: No such file or directory",
            "fs/a.c:3:1: internal compiler error: Segmentation fault",
            "scripts/sign-file.c:3:1: error: 'x' is deprecated",
            "arch/x86/tools/relocs.c:3:1: error: 'x' undeclared",
            "/usr/include/elf.h:3:1: error: unknown type",
            "ccache: error: cannot write",
            "/bin/sh: 1: lz4: not found",
        ] {
            assert!(!is_lasting(passing), "{passing}");
        }
    }

    #[test]
    fn the_compilers_words_come_before_makes() {
        let log = "  CC      fs/error.o\nmake[3]: *** Waiting\n../fs/a.c:3:1: error: 'x' undeclared\nb.c:1: error: y\n";
        assert_eq!(
            first_error(log).unwrap(),
            "fs/a.c:3:1: error: 'x' undeclared"
        );
        assert_eq!(first_error("one\nno luck\n\n").unwrap(), "no luck");
        assert_eq!((first_error(""), fault_of_the_host(log)), (None, None));
    }
}
