//! Opens a `vmlinux`, and reads its line numbers. They have a section of their own, so the description
//! of types and variables, which is ten times as large, is read only to name fields.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::Path;

use bootbench_record::sharing::Part;
use gimli::{
    AttributeValue, DebugLine, DebugLineOffset, DebugLineStr, DwarfSections, EndianSlice,
    LineProgramHeader, LittleEndian, SectionId,
};
use object::{Object, ObjectSection, ObjectSymbol, ReadCache};

use super::fields::{self, Bytes};
use super::table::{LineTable, Row};
use crate::compression::too_large;

/// Debian's has a tenth of it.
const LARGEST_SECTION: u64 = 256 << 20;
/// Debian's description of types has a fifth of it.
const LARGEST_TYPES: u64 = 2 << 30;
const MOST_ROWS: usize = 30_000_000;
const MOST_PATH_BYTES: usize = 16 << 20;
const LINES: &str = ".debug_line";

type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

pub struct Vmlinux(ReadCache<File>);

impl Vmlinux {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a named pipe would wait for ever.
        match path.is_file() {
            true => File::open(path).map(Self::of),
            false => Err(io::ErrorKind::NotFound.into()),
        }
    }

    pub fn of(file: File) -> Self {
        Self(ReadCache::new(file))
    }

    pub fn has_lines(&self) -> bool {
        (self.elf()).is_ok_and(|elf| elf.section_by_name(LINES).is_some())
    }

    /// The linker's hash of the build, which its image holds too.
    pub fn build_id(&self) -> io::Result<Vec<u8>> {
        let id = self.elf()?.build_id().map_err(io::Error::other)?;
        let id = id.filter(|id| id.len() >= 8).map(Vec::from);
        id.ok_or_else(|| io::Error::other("it has no build id"))
    }

    pub fn line_table(&self) -> io::Result<LineTable> {
        let elf = self.elf()?;
        let start = (elf.symbol_by_name("_stext"))
            .ok_or_else(|| io::Error::other("it lacks the symbol _stext"))?;
        let (lines, names) = (
            section(&elf, LINES, LARGEST_SECTION)?,
            section(&elf, ".debug_line_str", LARGEST_SECTION)?,
        );
        let mut reader = Reader {
            lines: DebugLine::new(&lines, LittleEndian),
            names: DebugLineStr::new(&names, LittleEndian),
            address_size: if elf.is_64() { 8 } else { 4 },
            code_start: start.address(),
            files: HashMap::new(),
            path_bytes: 0,
            rows: Vec::new(),
        };
        let mut offset = 0;
        while offset < lines.len() {
            offset += reader.read_program(offset)?;
        }
        let mut files = Vec::from_iter(reader.files);
        files.sort_by_key(|&(_, index)| index);
        let paths = files.into_iter().map(|(path, _)| path);
        Ok(LineTable::new(paths.collect(), reader.rows))
    }

    pub fn name_fields(&self, parts: &mut [&mut Part]) -> io::Result<()> {
        use SectionId::{
            DebugAbbrev, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets,
        };
        let elf = self.elf()?;
        let sections = DwarfSections::load(|id| match id {
            DebugInfo => section(&elf, id.name(), LARGEST_TYPES),
            DebugAbbrev | DebugLine | DebugLineStr | DebugStr | DebugStrOffsets => {
                section(&elf, id.name(), LARGEST_SECTION)
            }
            _ => Ok(Cow::default()),
        })?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        fields::name(&dwarf, parts).map_err(io::Error::other)
    }

    fn elf(&self) -> io::Result<Elf<'_>> {
        object::File::parse(&self.0).map_err(io::Error::other)
    }
}

/// Unpacked, and empty if there is none.
fn section<'a>(elf: &Elf<'a>, name: &str, largest: u64) -> io::Result<Cow<'a, [u8]>> {
    let Some(section) = elf.section_by_name(name) else {
        return Ok(Cow::default());
    };
    let range = section.compressed_file_range().map_err(io::Error::other)?;
    if range.uncompressed_size.max(range.compressed_size) > largest {
        let most = largest >> 20;
        return Err(too_large(format!("its {name} takes more than {most} MiB")));
    }
    section.uncompressed_data().map_err(io::Error::other)
}

struct Reader<'a> {
    lines: DebugLine<Bytes<'a>>,
    names: DebugLineStr<Bytes<'a>>,
    address_size: u8,
    code_start: u64,
    /// Each path's index.
    files: HashMap<String, u32>,
    path_bytes: usize,
    rows: Vec<Row>,
}

impl<'a> Reader<'a> {
    /// Each compiled file has one program. Returns its length.
    fn read_program(&mut self, offset: usize) -> io::Result<usize> {
        let program = (self.lines).program(DebugLineOffset(offset), self.address_size, None, None);
        let mut rows = program.map_err(io::Error::other)?.rows();
        let (mut own_files, mut last) = (HashMap::new(), None);
        while let Some((header, row)) = rows.next_row().map_err(io::Error::other)? {
            // Code that the linker dropped stays at address 0.
            let offset = row.address().checked_sub(self.code_start);
            let Some(offset) = offset.and_then(|offset| u32::try_from(offset).ok()) else {
                continue;
            };
            let file = *(own_files.entry(row.file_index()))
                .or_insert_with(|| self.file(header, row.file_index()));
            let line = row.line().and_then(|line| u32::try_from(line.get()).ok());
            let (file, line) = file
                .zip(line)
                .filter(|_| !row.end_sequence())
                .unwrap_or_default();
            // Of several rows for one address, the last is the instruction's own.
            if last == Some(offset) {
                self.rows.pop();
            }
            last = Some(offset).filter(|_| !row.end_sequence());
            self.rows.push(Row(offset, file, line));
            if self.rows.len() > MOST_ROWS || self.path_bytes > MOST_PATH_BYTES {
                return Err(too_large(
                    "it has ten times the lines or files of a distribution's kernel",
                ));
            }
        }
        let header = rows.header();
        Ok(header.unit_length() + usize::from(header.format().initial_length_size()))
    }

    /// The path stays relative to the folder of the build, which is folder 0.
    fn file(&mut self, header: &LineProgramHeader<Bytes<'a>>, index: u64) -> Option<u32> {
        let text = |value| match value {
            AttributeValue::String(text) => Some(text),
            AttributeValue::DebugLineStrRef(at) => self.names.get_str(at).ok(),
            _ => None,
        };
        let entry = header.file(index)?;
        let folder = entry
            .directory(header)
            .filter(|_| entry.directory_index() != 0);
        let folder = folder.and_then(text).map(|name| name.to_string_lossy());
        let name = text(entry.path_name())?.to_string_lossy();
        let path = Path::new(&*folder.unwrap_or_default()).join(&*name);
        let next = u32::try_from(self.files.len()).ok()?;
        let known = self.files.entry(path.to_str()?.into());
        Some(*known.or_insert_with_key(|path| {
            self.path_bytes += path.len();
            next
        }))
    }
}
