//! A kernel's release, as `uname -r` prints it.

/// The first two numbers. What has none counts as newer than any kernel.
pub fn version(release: &str) -> (u32, u32) {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit());
    let mut next = || numbers.next()?.parse().ok();
    next().zip(next()).unwrap_or((u32::MAX, 0))
}
