//! Kernel command lines, and bootbench's own parameters on them.

pub const PREFIX: &str = "bootbench.";
/// The key that counts the words at the start which are an installed machine's own.
pub const INHERITED: &str = "inherited";

/// Makes an exact boot draw other luck than the boot before it.
pub const SEED: &str = "seed";

/// Splits at white space outside double quotes, and drops the quotes, as the kernel does.
pub fn words(cmdline: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut quoted = false;
    for c in cmdline.chars() {
        match (c, words.last_mut()) {
            ('"', _) => quoted = !quoted,
            (c, Some(word)) if quoted || !c.is_whitespace() => word.push(c),
            _ => words.push(String::new()),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The words that the kernel reads: it hands all that follows `--` to PID 1.
pub fn for_kernel(cmdline: &str) -> impl Iterator<Item = String> + use<> {
    words(cmdline).into_iter().take_while(|word| word != "--")
}

/// What stands before a word's `=`.
pub fn name(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}

/// The same with `_` for `-`, which are one to the kernel.
pub fn plain_name(word: &str) -> String {
    name(word).replace('-', "_")
}

/// Each `bootbench.KEY=VALUE` as key and value, in order.
pub fn own(cmdline: &str) -> Vec<(String, String)> {
    words(cmdline)
        .iter()
        .filter_map(|word| word.strip_prefix(PREFIX))
        .map(|param| param.split_once('=').unwrap_or((param, "")))
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

/// The words that make a variant what it is: all but our own and the boot loader's file names.
pub fn significant(cmdline: &str) -> Vec<String> {
    let mut words = words(cmdline);
    words.retain(|word| !starts_with_any(word, &[PREFIX, "BOOT_IMAGE=", "initrd=", "BOOTIF="]));
    words
}

/// The significant words, parted into the machine's own and the variant's.
pub fn inherited_and_added(cmdline: &str) -> [String; 2] {
    let words = significant(cmdline);
    let marks = own(cmdline).into_iter().filter(|(key, _)| key == INHERITED);
    let count = marks
        .filter_map(|(_, count)| count.parse().ok())
        .next_back();
    let (inherited, added) = words.split_at(count.unwrap_or(0).min(words.len()));
    [inherited.join(" "), added.join(" ")]
}

/// The name of a boot that was given none: its release, and its command line without plumbing.
pub fn describe(release: &str, cmdline: &str) -> String {
    let plumbing = [
        "console=",
        "earlycon",
        "panic=",
        "loglevel=",
        "rdinit=",
        "root=",
        "resume=",
    ];
    let mut words = significant(cmdline);
    words.retain(|word| {
        !starts_with_any(word, &plumbing)
            && !["quiet", "splash", "ro", "rw"].contains(&word.as_str())
    });
    words.insert(0, release.into());
    words.join(" ")
}

fn starts_with_any(word: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| word.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keep_a_value_together() {
        let found = own("nopti bootbench.tests=\"a b\"  bootbench.x\n");
        assert_eq!(
            found,
            [("tests".into(), "a b".into()), ("x".into(), String::new())]
        );
    }

    #[test]
    fn a_boot_by_hand_is_named_after_what_matters() {
        let cmdline = "BOOT_IMAGE=/k console=ttyS0 quiet pti=on bootbench.time=1s";
        assert_eq!(describe("6.1.0", cmdline), "6.1.0 pti=on");
    }
}
