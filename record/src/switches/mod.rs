//! The boot parameters that turn single defences off, from the kernel's
//! `admin-guide/kernel-parameters`, and the keys of the state that show their effect.

pub mod hardening;
pub mod mitigations;

/// Whether `word` is one of these tables', and so is spelt right, though a kernel may lack it.
pub fn is_own_word(word: &str) -> bool {
    let of_hardening = (hardening::SWITCHES.iter()).flat_map(|own| [own.on.unwrap_or(""), own.off]);
    mitigations::words()
        .chain(of_hardening)
        .any(|own| own == word)
}
