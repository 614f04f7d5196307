//! What a program needs in order to start, read from its bytes. Nothing is ever run to find out.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{Endianness, FileKind, StringTable};

use crate::Arch;

pub enum Program {
    Elf(Elf),
    /// The words of the `#!` line.
    Script(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Machine {
    pub number: u16,
    pub wide: bool,
    pub little_endian: bool,
}

pub struct Elf {
    pub machine: Machine,
    /// A program, as against a library.
    pub starts: bool,
    pub interpreter: Option<PathBuf>,
    pub libraries: Vec<String>,
    /// Searched first, and for the libraries' libraries too.
    pub rpath: Vec<String>,
    pub runpath: Vec<String>,
}

impl Program {
    /// `None` for anything else, damaged ELF files included.
    pub fn read(data: &[u8]) -> Option<Self> {
        if let Some(rest) = data.strip_prefix(b"#!") {
            let line = String::from_utf8_lossy(rest.split(|&byte| byte == b'\n').next()?);
            // As for the kernel, a carriage return is part of the last word.
            let words = line.split([' ', '\t']).filter(|word| !word.is_empty());
            let words: Vec<_> = words.map(String::from).collect();
            return (!words.is_empty()).then_some(Self::Script(words));
        }
        match FileKind::parse(data).ok()? {
            FileKind::Elf32 => read_elf::<FileHeader32<Endianness>>(data),
            FileKind::Elf64 => read_elf::<FileHeader64<Endianness>>(data),
            _ => None,
        }
        .map(Self::Elf)
    }
}

/// Reads segments, as the loader does: a program may lack sections.
fn read_elf<Header: FileHeader<Endian = Endianness>>(data: &[u8]) -> Option<Elf> {
    let header = Header::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let kind =
        Some(header.e_type(endian)).filter(|kind| [elf::ET_EXEC, elf::ET_DYN].contains(kind));
    let segments = header.program_headers(endian, data).ok()?;
    let (mut interpreter, mut dynamic) = (None, None);
    for segment in segments {
        segment.data(endian, data).ok()?;
        interpreter = interpreter.or(segment.interpreter(endian, data).ok()?);
        dynamic = dynamic.or(segment.dynamic(endian, data).ok()?);
    }
    let values = |tag: u32| {
        let entries = dynamic.unwrap_or_default().iter();
        let tagged = entries.filter(move |entry| entry.tag32(endian) == Some(tag));
        tagged.map(move |entry| -> u64 { entry.d_val(endian).into() })
    };
    let table = values(elf::DT_STRTAB).zip(values(elf::DT_STRSZ)).next();
    let table = table.and_then(|(address, size)| {
        let mut loaded = segments.iter().filter(|s| s.p_type(endian) == elf::PT_LOAD);
        loaded.find_map(|segment| segment.data_range(endian, data, address, size).ok()?)
    });
    let table = table.unwrap_or_default();
    let table = StringTable::new(table, 0, table.len() as u64);
    let texts = |tag| -> Option<Vec<String>> {
        let text = |offset| table.get(u32::try_from(offset).ok()?).ok();
        values(tag)
            .map(|offset| Some(String::from_utf8_lossy(text(offset)?).into()))
            .collect()
    };
    let folders = |tag| -> Option<Vec<String>> {
        let lists = texts(tag)?;
        let folders = lists.iter().flat_map(|list| list.split(':'));
        Some(folders.map(String::from).collect())
    };
    let marked_pie = values(elf::DT_FLAGS_1).any(|flags| flags & u64::from(elf::DF_1_PIE) != 0);
    Some(Elf {
        machine: Machine {
            number: header.e_machine(endian),
            wide: header.is_class_64(),
            little_endian: header.is_little_endian(),
        },
        starts: kind? == elf::ET_EXEC || interpreter.is_some() || marked_pie,
        interpreter: interpreter.map(|path| OsStr::from_bytes(path).into()),
        libraries: texts(elf::DT_NEEDED)?,
        rpath: folders(elf::DT_RPATH)?,
        runpath: folders(elf::DT_RUNPATH)?,
    })
}

impl Machine {
    pub fn runs_on(self, arch: &Arch) -> bool {
        Arch::named(&self.name()) == Some(arch)
    }

    pub fn name(self) -> String {
        let name = match (self.number, self.wide) {
            (elf::EM_X86_64, true) => "x86_64",
            (elf::EM_X86_64, false) => "x32",
            (elf::EM_386, _) => "i386",
            (elf::EM_AARCH64, _) => "aarch64",
            (elf::EM_ARM, _) => "arm",
            (elf::EM_RISCV, _) => "RISC-V",
            (elf::EM_PPC | elf::EM_PPC64, _) => "PowerPC",
            (elf::EM_S390, _) => "s390",
            (number, _) => return format!("ELF machine {number}"),
        };
        let order = if self.little_endian {
            ""
        } else {
            "big-endian "
        };
        format!("{order}{name}")
    }
}
