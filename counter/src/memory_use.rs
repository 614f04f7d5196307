//! How an instruction of x86-64 or arm64 uses memory. The encodings are those of Intel's and Arm's
//! manuals. The plugin is compiled with this module, which therefore uses no other.

/// The prefixes, and the rest.
pub fn split_x86(bytes: &[u8]) -> (&[u8], &[u8]) {
    let is_prefix = |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    bytes.split_at(bytes.iter().take_while(is_prefix).count())
}

pub fn is_atomic_on_x86(bytes: &[u8]) -> bool {
    let (prefixes, code) = split_x86(bytes);
    prefixes.contains(&0xf0)
        // On one CPU the kernel rewrites each `lock` to this prefix, which does nothing.
        || prefixes.contains(&0x3e) && can_be_locked(code)
        // An exchange with memory locks without the prefix.
        || matches!(code, [0x86 | 0x87, 0..0xc0, ..])
}

/// Whether it changes a value in memory, by arithmetic, a bit operation or an exchange.
fn can_be_locked(code: &[u8]) -> bool {
    match *code {
        [0xfe | 0xff, modrm @ ..0xc0, ..] => modrm >> 3 & 7 <= 1,
        [opcode @ ..0x38, 0..0xc0, ..] if opcode & 6 == 0 => true,
        [0x80 | 0x81 | 0x83 | 0xf6 | 0xf7, 0..0xc0, ..] => true,
        [
            0x0f,
            0xab | 0xb0 | 0xb1 | 0xb3 | 0xba | 0xbb | 0xc0 | 0xc1 | 0xc7,
            0..0xc0,
            ..,
        ] => true,
        _ => false,
    }
}

pub fn is_atomic_on_arm64(bytes: &[u8]) -> bool {
    const PATTERNS: [(u32, u32); 4] = [
        (0x3fc0_0000, 0x0800_0000), // stxr, stxp, casp
        (0x3fa0_7c00, 0x08a0_7c00), // cas
        (0x3f20_8c00, 0x3820_0000), // ldadd and its like
        (0x3f20_fc00, 0x3820_8000), // swp
    ];
    let word = bytes.try_into().map(u32::from_le_bytes);
    word.is_ok_and(|word| PATTERNS.iter().any(|(mask, bits)| word & mask == *bits))
}

/// Pushes, pops, direct calls and returns.
pub fn is_only_stack_on_x86(bytes: &[u8]) -> bool {
    matches!(
        split_x86(bytes).1,
        [
            0x50..=0x5f | 0x68 | 0x6a | 0x9c | 0x9d | 0xc3 | 0xc9 | 0xe8,
            ..
        ]
    )
}

/// Loads and stores whose base is `sp`.
pub fn is_only_stack_on_arm64(bytes: &[u8]) -> bool {
    let word = bytes.try_into().map(u32::from_le_bytes);
    // A load of a literal has its offset where the others have their base.
    word.is_ok_and(|word| word & 0x0a00_03e0 == 0x0800_03e0 && word & 0x3b00_0000 != 0x1800_0000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_stack_pointer_marks_an_access_as_private() {
        // push r12, ret; then mov [rdi], rax and call [rax].
        let x86: [&[u8]; 4] = [&[0x41, 0x54], &[0xc3], &[0x48, 0x89, 0x07], &[0xff, 0x10]];
        assert_eq!(x86.map(is_only_stack_on_x86), [true, true, false, false]);
        // stp x29, x30, [sp, #-16]!; then str x0, [x1], add x0, sp, #0 and a load of a literal.
        let arm64 = [0xa9bf_7bfd_u32, 0xf900_0020, 0x9100_03e0, 0x5800_03e0];
        let found = arm64.map(|word| is_only_stack_on_arm64(&word.to_le_bytes()));
        assert_eq!(found, [true, false, false, false]);
    }
}
