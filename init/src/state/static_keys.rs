//! Reads static keys out of the kernel's memory. That needs `CONFIG_KALLSYMS_ALL`, `CONFIG_PROC_KCORE`,
//! and no lockdown for confidentiality.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;

use bootbench_record::symbols::Symbols;
use object::NativeEndian;
use object::elf::{FileHeader64, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};

/// Room for a thousand program headers. The kernel has one for each range of memory.
const HEADER_BYTES: usize = 64 << 10;

/// Whether each is set. Those that cannot be read are absent.
pub fn read<'a>(names: &[&'a str]) -> Vec<(&'a str, bool)> {
    try_to_read(names).unwrap_or_default()
}

fn try_to_read<'a>(names: &[&'a str]) -> Option<Vec<(&'a str, bool)>> {
    let (memory, mut headers) = (File::open("/proc/kcore").ok()?, vec![0; HEADER_BYTES]);
    let length = memory.read_at(&mut headers, 0).ok()?;
    let is_set = |address| {
        // A key begins with a counter of its users.
        let mut users = [0; size_of::<i32>()];
        let offset = offset_of(&headers[..length], address)?;
        memory.read_exact_at(&mut users, offset).ok()?;
        Some(i32::from_ne_bytes(users) > 0)
    };
    let mut found = Vec::new();
    // It is not read whole, since PID 1 must stay small.
    let mut symbols = BufReader::new(File::open("/proc/kallsyms").ok()?);
    let mut line = String::new();
    while symbols.read_line(&mut line).ok()? > 0 {
        if let Some(&name) = names.iter().find(|&name| line.trim_end().ends_with(name)) {
            let value = Symbols::address_of(name, &line).and_then(is_set);
            found.extend(value.map(|is_set| (name, is_set)));
        }
        line.clear();
    }
    Some(found)
}

/// Where in `/proc/kcore` the kernel's `address` lies.
fn offset_of(headers: &[u8], address: u64) -> Option<u64> {
    let header = FileHeader64::<NativeEndian>::parse(headers).ok()?;
    let endian = header.endian().ok()?;
    let mut segments = header.program_headers(endian, headers).ok()?.iter();
    segments.find_map(|segment| {
        let within = address.checked_sub(segment.p_vaddr(endian))?;
        (segment.p_type(endian) == PT_LOAD && within < segment.p_filesz(endian))
            .then(|| segment.p_offset(endian).checked_add(within))?
    })
}
