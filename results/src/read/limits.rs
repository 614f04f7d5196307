//! How many results are read at once. `docs/inputs.md` states these limits.

pub const MOST_VARIANTS: usize = 1_000;
/// In one results file, as are the rest.
pub const MOST_BOOTS: usize = 250_000;
pub const MOST_ROWS: usize = 2_000_000;
pub const MOST_COLUMNS: usize = 1_000;

/// How every refusal ends.
pub const ADVICE: &str = "which is the limit; give only the results that are to be compared";

pub fn check(count: usize, most: usize, things: &str) -> Result<(), String> {
    match count > most {
        true => Err(format!("there are more than {most} {things}, {ADVICE}")),
        false => Ok(()),
    }
}
