//! The PID 1 of bootbench.

pub fn main() {}
