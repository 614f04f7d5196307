//! What a guest tells QEMU's plugin, one byte at a time. Each byte is the low end of an address that
//! a marker instruction loads from: far faster than a serial port, and exact to the instruction.
//!
//! The plugin obeys these orders, and copies all other bytes to its file. It is compiled with this
//! module, which therefore uses no other.

/// Forgets all counts, and makes ready for a test.
pub const BEGIN: u8 = 1;
pub const ON: u8 = 2;
pub const OFF: u8 = 3;
/// Sets the counts so far aside, as the test's next pass.
pub const PASS: u8 = 4;
/// No test follows, so QEMU can run at full speed again.
pub const REST: u8 = 5;
/// QEMU is killed, not ended, so its file must be written out before.
pub const FLUSH: u8 = 6;
/// Plus the number of a pass, from 0: writes a line `ADDRESS BYTES COUNT` for each instruction in it.
pub const KEEP: u8 = 16;
pub const MOST_PASSES: u8 = 8;

/// Follows a kept pass, with the test's id, its operations, and the instructions by the guest's clock.
pub const TEST_LINE: &str = "test ";
/// Comes before the text of `/proc/kallsyms`. The host knows a guest program that can profile by it.
pub const SYMBOLS_LINE: &str = "bootbench-symbols/1\n";
pub const LAST_LINE: &str = "\nend\n";

/// `cmp byte ptr [rcx + 0x626f6f74], 0x62`, `ldrb wzr, [x9, #0xbb5]` and `ldrbt r3, [r2], #-0xbb5`,
/// which no compiler writes.
pub const MARKERS: [&[u8]; 3] = [
    &[0x80, 0xb9, 0x74, 0x6f, 0x6f, 0x62, 0x62],
    &0x396e_d53f_u32.to_le_bytes(),
    &0xe472_3bb5_u32.to_le_bytes(),
];
