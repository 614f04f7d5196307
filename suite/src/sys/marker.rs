//! The instruction by which a guest speaks to QEMU's plugin. Anywhere else it is a harmless load.

#[repr(align(256))]
struct Table([u8; 256]);

static TABLE: Table = Table([0; 256]);

/// The encodings are `bootbench_record::counting::MARKERS`.
#[inline(never)]
pub fn say(byte: u8) {
    let entry = &raw const TABLE.0[usize::from(byte)];
    #[cfg(target_arch = "x86_64")]
    // SAFETY: reads the entry, and changes only the flags.
    unsafe {
        let base = entry.wrapping_sub(0x626f_6f74);
        std::arch::asm!("cmp byte ptr [rcx + 0x626f6f74], 0x62", in("rcx") base, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: reads the entry, and changes nothing.
    unsafe {
        std::arch::asm!("ldrb wzr, [x9, #0xbb5]", in("x9") entry.wrapping_sub(0xbb5), options(nostack));
    }
    #[cfg(target_arch = "arm")]
    // SAFETY: reads the entry, and changes only the registers that are named.
    unsafe {
        std::arch::asm!("ldrbt r3, [r2], #-0xbb5", inout("r2") entry => _, out("r3") _, options(nostack));
    }
}
