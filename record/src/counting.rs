//! What a guest tells QEMU's plugin, one byte at a time. Each byte is the low end of an address that
//! a marker instruction loads from: far faster than a serial port, and exact to the instruction.
//!
//! The plugin obeys these orders, and copies all other bytes to its file. The guest says the same
//! whether a plugin listens, profiles or is absent, so none of that moves a count. The plugin is
//! compiled with this module, which therefore uses no other.

/// Forgets all counts. A built-in test follows, whose instructions the guest's clock counts.
pub const BEGIN_TEST: u8 = 1;
/// Forgets all counts. A program follows, which may sleep, so the plugin counts its instructions.
pub const BEGIN_PROGRAM: u8 = 2;
pub const ON: u8 = 3;
pub const OFF: u8 = 4;
/// Writes a `TALLY_LINE`. A plugin that profiles first writes `ADDRESS BYTES COUNT` for each
/// instruction that ran.
pub const TALLY: u8 = 5;
/// The text of `/proc/kallsyms` follows, up to the next order. Only a plugin that profiles keeps it.
pub const SYMBOLS: u8 = 6;
/// QEMU is killed, not ended, so its file must be written out before.
pub const FLUSH: u8 = 7;
/// A draw of a built-in test is over. The call paths of each are kept apart, to tell their luck.
pub const END_DRAW: u8 = 8;
/// In a boot for sharing: each copy has had one more turn.
pub const END_ROUND: u8 = 0;

/// Stands between the symbols and the first count.
pub const COUNTS_LINE: &str = "bootbench-counts/2\n";
/// The plugin's: the instructions in all, and then the five figures of a `Spelling`, if it knows them.
pub const TALLY_LINE: &str = "tally";
/// The guest's, after the tally of all draws of a built-in test: its id, its operations, and its
/// instructions by the guest's clock.
pub const TEST_LINE: &str = "test";
/// The guest's, after the tally of one draw of a program: its id and its operations.
pub const DRAW_LINE: &str = "draw";
/// The same for a shorter run, which is subtracted from the draw that follows.
pub const LESS_LINE: &str = "less";
/// The guest's, after a program's last draw: its id, and how many of its draws hold.
pub const DONE_LINE: &str = "done";

/// `cmp byte ptr [rcx + 0x626f6f74], 0x62`, `ldrb wzr, [x9, #0xbb5]` and `ldrbt r3, [r2], #-0xbb5`,
/// which no compiler writes.
pub const MARKERS: [&[u8]; 3] = [
    &[0x80, 0xb9, 0x74, 0x6f, 0x6f, 0x62, 0x62],
    &0x396e_d53f_u32.to_le_bytes(),
    &0xe472_3bb5_u32.to_le_bytes(),
];

/// A guest that waits for a timer tick runs rows of this many `nop`, which QEMU passes over at once.
pub const IDLE_NOPS: usize = 254;

/// A profiling plugin's, before a tally: a call path's depth from 0, its function, and its own instructions.
pub const FRAME_LINE: &str = "frame";
/// Likewise, after the call paths of each `END_DRAW`.
pub const DRAWN_LINE: &str = "drawn";
/// Likewise: the instructions of the tasks that have a name, and that name.
pub const TASK_LINE: &str = "task";
/// The plugin's in a boot for sharing, before a tally: a cache line's address, its uses, the bytes that
/// each CPU read and wrote as four masks, and the function that allocated it if that is known.
pub const SHARED_LINE: &str = "shared";
/// Likewise, after its line: one of `ACCESSES`, how often, the bytes as a mask, and the call path.
pub const ACCESS_LINE: &str = "access";
pub const ACCESSES: [&str; 3] = ["load", "store", "atomic"];
/// What it calls a task whose name it cannot read.
pub const UNKNOWN_TASK: &str = "[unknown]";
/// What it calls the code outside the kernel, the kernel's code that no symbol covers, and the thunks
/// that a branch takes only because of where the linker put it.
pub const USER_CODE: &str = "[user]";
pub const UNNAMED_CODE: &str = "[unnamed]";
pub const PLACEMENT_THUNKS: &str = "[placement_thunks]";
