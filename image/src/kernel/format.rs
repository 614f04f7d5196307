//! Kernel images, and the wrappers that distributions put around them.
//!
//! The offsets are those of the kernel's `Documentation/arch/x86/boot.rst`,
//! `Documentation/arch/arm64/booting.rst`, `arch/arm/boot/compressed/head.S` and
//! `drivers/firmware/efi/libstub/zboot-header.S`.

use std::borrow::Cow;

use memchr::memmem;
use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};

use super::error::{Problem, require_length};
use crate::arch::{self, AARCH64, ARMV7, Arch, X86_64};
use crate::compression::{Allowance, Compression, LARGEST_IMAGE, LARGEST_TEXT};

/// An EFI stub around a zboot image around gzip is the deepest known.
const MOST_WRAPPERS: usize = 4;

/// How often the unpacker in a zImage may look like the start of its payload.
const MOST_FALSE_STARTS: usize = 256;

/// `XEN_ELFNOTE_PHYS32_ENTRY`.
const PVH_ENTRY_NOTE: u32 = 18;

const ZBOOT: &[u8] = b"MZ\0\0zimg";

/// Offset, magic bytes and architecture. LoongArch has only the magic that every zboot image has
/// too, so it is told once that wrapper is off.
const FOREIGN: [(usize, &[u8], &str); 3] = [
    (0x38, b"RSC\x05", "RISC-V"),
    (0x38, b"\xcd\x23\x82\x81", "LoongArch"),
    (0x10008, b"S390EP", "s390"),
];

/// A kernel as a boot loader takes it.
pub struct Image {
    pub arch: &'static Arch,
    pub bytes: Vec<u8>,
    /// The outermost EFI program around it that starts it as a loader asks: zboot or stubble. That
    /// is what bears the signature.
    starter: Option<Vec<u8>>,
}

impl Image {
    pub fn recognise(mut bytes: Vec<u8>) -> Result<Self, Problem> {
        let mut starter = None;
        for _ in 0..=MOST_WRAPPERS {
            if has(&bytes, 0, ZBOOT) || is_stubble(&bytes) {
                starter.get_or_insert_with(|| bytes.clone());
            } else if let Some(arch) = architecture(&bytes)? {
                return Ok(Self {
                    arch,
                    bytes,
                    starter,
                });
            }
            bytes = unwrap(bytes)?;
        }
        Err(Problem::NoKernel)
    }

    /// What UEFI firmware can start, if anything.
    pub fn efi_program(&self) -> Option<&[u8]> {
        let program = self.starter.as_ref().unwrap_or(&self.bytes);
        pe_header(program).map(|_| &program[..])
    }

    /// Whether it bears an Authenticode signature, whoever made that.
    pub fn is_signed(&self) -> bool {
        // The size in the fifth data directory of a PE32+ file, if it has that many.
        let size = || {
            let optional = pe_header(self.efi_program()?)?.get(20..)?;
            number::<4>(optional, 108).filter(|&count| count > 4)?;
            number::<4>(optional, 112 + 4 * 8 + 4)
        };
        size().is_some_and(|size| size > 0)
    }

    pub fn cmdline_limit(&self) -> usize {
        let states_it = self.arch == &X86_64 && boot_protocol(&self.bytes) >= 0x206;
        let stated = number::<4>(&self.bytes, 0x238).filter(|&limit| states_it && limit > 0);
        stated.unwrap_or(self.arch.cmdline_limit)
    }

    /// What `uname -r` will print.
    pub fn release(&self) -> Option<String> {
        if self.arch == &X86_64 {
            let offset = number::<2>(&self.bytes, 0x20e).filter(|&offset| offset > 0)?;
            return release_at(self.bytes.get(offset + 0x200..)?);
        }
        let (code, banner) = (self.uncompressed()?, b"Linux version ");
        memmem::find_iter(&code, banner).find_map(|at| release_at(&code[at + banner.len()..]))
    }

    /// The ELF file inside an x86 image, if it has the entry point of `CONFIG_PVH`.
    pub fn pvh_program(&self) -> Option<Vec<u8>> {
        let vmlinux = x86_payload(&self.bytes).filter(|_| self.arch == &X86_64)?;
        has_pvh_entry(&vmlinux)?.then_some(vmlinux)
    }

    /// The `.config` that `CONFIG_IKCONFIG=y` builds in.
    pub fn embedded_config(&self) -> Option<Vec<u8>> {
        let code = self.uncompressed()?;
        let start = memmem::find(&code, b"IKCFG_ST\x1f\x8b")? + "IKCFG_ST".len();
        Allowance::of(LARGEST_TEXT).unpack(&code[start..]).ok()
    }

    /// `None` if the kernel proper cannot be unpacked.
    pub fn contains(&self, bytes: &[u8]) -> Option<bool> {
        Some(memmem::find(&self.uncompressed()?, bytes).is_some())
    }

    /// The kernel proper, unless the image unpacks itself in a way that is not known here.
    pub fn uncompressed(&self) -> Option<Cow<'_, [u8]>> {
        let bytes = self.bytes.as_slice();
        if self.arch == &AARCH64 {
            return Some(bytes.into());
        }
        if self.arch == &X86_64 {
            return x86_payload(bytes).map(Cow::from);
        }
        // A zImage does not say where its payload starts; the unpacker before it is small.
        let starts = (0..bytes.len().min(128 << 10)).map(|start| &bytes[start..]);
        let streams = starts.filter(|rest| Compression::of(rest).is_some());
        let mut allowance = allowance_beside(bytes);
        streams.take(MOST_FALSE_STARTS).find_map(|rest| {
            let code = allowance.unpack(rest).ok()?;
            memmem::find(&code, b"Linux version ")?;
            Some(code.into())
        })
    }
}

/// Ubuntu's wrapper for arm64, which picks a device tree for the machine. Unlike a unified kernel
/// image, it brings no initramfs or command line that would displace ours.
fn is_stubble(file: &[u8]) -> bool {
    let has = |name: &[u8; 8]| pe_sections(file).any(|section| section.name == name);
    let displacing = [b".initrd\0", b".cmdline", b".ucode\0\0"];
    has(b".linux\0\0") && has(b".dtbauto") && !displacing.into_iter().any(has)
}

/// `None` for anything but a bare image.
fn architecture(file: &[u8]) -> Result<Option<&'static Arch>, Problem> {
    let unsupported = |name: &str| Err(Problem::Unsupported(name.into()));
    if has(file, 0x1fe, b"\x55\xaa") && has(file, 0x202, b"HdrS") {
        // The size is rounded up to units of 16 bytes.
        let units = number::<4>(file, 0x1f4).unwrap_or_default() as u64;
        let expected = x86_setup_size(file) as u64 + units.saturating_sub(1) * 16;
        require_length(file.len() as u64, expected)?;
        return match x86_is_64_bit(file) {
            true => Ok(Some(&X86_64)),
            false => unsupported("32-bit x86"),
        };
    }
    if has(file, 0x38, b"ARM\x64") {
        if file[0x18] & 1 == 1 {
            return unsupported("big-endian aarch64");
        }
        // Only the EFI stub's header tells the length of the file.
        let ends = pe_sections(file).map(|section| section.start as u64 + section.size as u64);
        require_length(file.len() as u64, ends.max().unwrap_or_default())?;
        return Ok(Some(&AARCH64));
    }
    if has(file, 0x24, b"\x18\x28\x6f\x01") {
        if has(file, 0x30, b"\x04\x03\x02\x01") {
            return unsupported("big-endian armv7");
        }
        let [start, end] = [0x28, 0x2c].map(|at| number::<4>(file, at).unwrap_or_default());
        require_length(file.len() as u64, end.saturating_sub(start) as u64)?;
        return Ok(Some(&ARMV7));
    }
    refuse_elf(file)?;
    match FOREIGN.iter().find(|(at, magic, _)| has(file, *at, magic)) {
        Some((_, _, name)) => unsupported(name),
        None => Ok(None),
    }
}

/// The start of a file is enough, so a `vmlinux` of any size is refused for what it is.
pub fn refuse_elf(start: &[u8]) -> Result<(), Problem> {
    let Some(processor) = arch::elf_processor(start) else {
        return Ok(());
    };
    Err(match Arch::named(&processor) {
        Some(arch) => Problem::Vmlinux(arch.built_images[0]),
        None => Problem::Unsupported(processor),
    })
}

fn allowance_beside(file: &[u8]) -> Allowance {
    let mut allowance = Allowance::of(LARGEST_IMAGE);
    // If the file itself takes it all, the first read says so.
    let _nothing_left = allowance.spend(file.len() as u64);
    allowance
}

fn unwrap(mut bytes: Vec<u8>) -> Result<Vec<u8>, Problem> {
    let file = bytes.as_slice();
    if Compression::of(file).is_some() {
        return Ok(allowance_beside(file).unpack(file)?);
    }
    let field = |at| number::<4>(file, at).ok_or(Problem::NoKernel);
    let (start, size) = if has(file, 0, ZBOOT) {
        (field(8)?, field(12)?)
    } else if has(file, 0, b"\x27\x05\x19\x56") {
        // U-Boot's uImage, whose header is big-endian.
        let size = file.get(12..16).ok_or(Problem::NoKernel)?;
        (
            64,
            size.iter()
                .fold(0, |sum, &byte| sum << 8 | usize::from(byte)),
        )
    } else {
        // A unified kernel image.
        let linux = pe_sections(file).find(|section| section.name == b".linux\0\0");
        let linux = linux.ok_or(Problem::NoKernel)?;
        (linux.start, linux.size)
    };
    require_length(file.len() as u64, start as u64 + size as u64)?;
    bytes.truncate(start + size);
    bytes.drain(..start);
    bytes.shrink_to_fit();
    Ok(bytes)
}

fn boot_protocol(file: &[u8]) -> usize {
    number::<2>(file, 0x206).unwrap_or_default()
}

fn x86_setup_size(file: &[u8]) -> usize {
    let sectors = number::<1>(file, 0x1f1).filter(|&sectors| sectors > 0);
    (sectors.unwrap_or(4) + 1) * 512
}

fn x86_payload(file: &[u8]) -> Option<Vec<u8>> {
    let offset = number::<4>(file, 0x248).filter(|_| boot_protocol(file) >= 0x208)?;
    allowance_beside(file)
        .unpack(file.get(x86_setup_size(file)..)?.get(offset..)?)
        .ok()
}

/// `None` for what is no ELF file.
fn has_pvh_entry(vmlinux: &[u8]) -> Option<bool> {
    let header = FileHeader64::<LittleEndian>::parse(vmlinux).ok()?;
    let segments = header.program_headers(LittleEndian, vmlinux).ok()?.iter();
    let lists = segments.filter_map(|segment| segment.notes(LittleEndian, vmlinux).ok()?);
    let mut notes = lists.flat_map(|list| list.map_while(Result::ok));
    Some(notes.any(|note| note.name() == b"Xen" && note.n_type(LittleEndian) == PVH_ENTRY_NOTE))
}

/// The header says so since Linux 3.8. An older kernel gets the benefit of the doubt.
fn x86_is_64_bit(file: &[u8]) -> bool {
    if boot_protocol(file) >= 0x20c {
        return number::<2>(file, 0x236).is_some_and(|flags| flags & 1 == 1);
    }
    let processor = x86_payload(file).and_then(|vmlinux| arch::elf_processor(&vmlinux));
    processor.is_none_or(|name| name == X86_64.processor.name())
}

struct Section<'a> {
    name: &'a [u8],
    start: usize,
    size: usize,
}

fn pe_header(file: &[u8]) -> Option<&[u8]> {
    let header = file.get(number::<4>(file.strip_prefix(b"MZ")?, 0x3a)?..)?;
    header.strip_prefix(b"PE\0\0")
}

/// Empty unless the file is an EFI program. Unlike a PE parser, this reads a truncated one too.
fn pe_sections(file: &[u8]) -> impl Iterator<Item = Section<'_>> {
    let table = || {
        let header = pe_header(file)?;
        let (count, optional_header) = (number::<2>(header, 2)?, number::<2>(header, 16)?);
        header.get(20 + optional_header..)?.get(..count * 40)
    };
    table().unwrap_or_default().chunks(40).filter_map(|entry| {
        Some(Section {
            name: &entry[..8],
            start: number::<4>(entry, 20)?,
            size: number::<4>(entry, 8)?.min(number::<4>(entry, 16)?),
        })
    })
}

/// A release names folders and variants, so anything but the usual characters is no release.
fn release_at(text: &[u8]) -> Option<String> {
    let word = text.split(|byte| b" \0".contains(byte)).next()?;
    let usual = |byte: &u8| byte.is_ascii_alphanumeric() || b"._+-~".contains(byte);
    let plausible = word.first()?.is_ascii_digit() && word.len() <= 64 && word.iter().all(usual);
    plausible.then(|| String::from_utf8_lossy(word).into())
}

fn has(file: &[u8], at: usize, magic: &[u8]) -> bool {
    file.get(at..).is_some_and(|rest| rest.starts_with(magic))
}

/// A little-endian field of `WIDTH` bytes.
fn number<const WIDTH: usize>(file: &[u8], at: usize) -> Option<usize> {
    let field = file.get(at..)?.first_chunk::<WIDTH>()?.iter().rev();
    Some(field.fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
}
