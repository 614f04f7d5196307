//! Names of kernels and variants.

use crate::BadValue;

const LONGEST: usize = 100;

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._+-".contains(c)
}

pub fn is_name(text: &str) -> bool {
    (1..=LONGEST).contains(&text.len()) && text.chars().all(is_name_char)
}

pub fn check(text: &str) -> Result<(), BadValue> {
    if is_name(text) {
        Ok(())
    } else {
        let expected = "a name: use 1 to 100 letters, digits and `._+-`";
        Err(BadValue::new(text, expected))
    }
}

/// The nearest valid name to `text`, such as a kernel's release.
pub fn sanitise(text: &str) -> String {
    text.chars()
        .map(|c| if is_name_char(c) { c } else { '_' })
        .take(LONGEST)
        .collect()
}
