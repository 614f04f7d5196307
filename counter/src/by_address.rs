//! A map for the plugin's every access. The standard hash would take most of its time, and the plugin
//! is compiled without crates.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

pub type ByAddress<T> = HashMap<u64, T, BuildHasherDefault<Multiplying>>;

#[derive(Default)]
pub struct Multiplying(u64);

impl Hasher for Multiplying {
    fn write(&mut self, bytes: &[u8]) {
        (bytes.iter()).for_each(|&byte| self.write_u64(self.0 ^ u64::from(byte)));
    }

    /// By the golden ratio. The map takes the low bits, which in an address are mostly 0.
    fn write_u64(&mut self, address: u64) {
        self.0 = address.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
