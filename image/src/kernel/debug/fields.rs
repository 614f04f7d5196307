//! Names the fields that lie in some bytes of a global variable, from the types in a `vmlinux`.

use std::collections::HashMap;
use std::ops::Range;

use bootbench_record::sharing::Part;
use gimli::{AttributeValue, DebuggingInformationEntry, Dwarf, Error, Operation, UnitOffset};

pub type Bytes<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

/// No type of the kernel's is nested as deeply, so a damaged one that holds itself ends here.
const DEEPEST: usize = 32;
/// Of one part: a line has 64 bytes, and a union names each several times.
const MOST_FIELDS: usize = 16;
/// The types that are looked at for one part.
const MOST_STEPS: usize = 100_000;
const POINTER: u64 = 8;
/// Their fields say nothing that their names do not.
const OPAQUE: [&str; 8] = [
    "atomic64_t",
    "atomic_long_t",
    "atomic_t",
    "raw_spinlock_t",
    "refcount_t",
    "rwlock_t",
    "seqcount_t",
    "spinlock_t",
];

type Unit<'a> = gimli::UnitRef<'a, Bytes<'a>>;
type Entry<'a> = DebuggingInformationEntry<'a, 'a, Bytes<'a>>;

/// A name that several files define, each for a variable of its own, gets no fields.
pub fn name<'a>(dwarf: &'a Dwarf<Bytes<'a>>, parts: &mut [&mut Part]) -> Result<(), Error> {
    let mut wanted: HashMap<String, (Vec<usize>, usize)> = HashMap::new();
    for (index, part) in parts.iter().enumerate() {
        wanted
            .entry(part.variable.clone())
            .or_default()
            .0
            .push(index);
    }
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let (unit, mut entries) = (unit.unit_ref(dwarf), unit.entries());
        while let Some((_, entry)) = entries.next_dfs()? {
            let Some((name, kind)) = global_variable(unit, entry)? else {
                continue;
            };
            let Some((indices, definitions)) = wanted.get_mut(&name) else {
                continue;
            };
            *definitions += 1;
            for &index in indices.iter() {
                let part = &mut *parts[index];
                let mut search = Search {
                    unit,
                    steps: 0,
                    found: Vec::new(),
                };
                let bytes = part.offset..part.offset.saturating_add(part.length);
                search.within(kind, bytes, String::new(), 0)?;
                search
                    .found
                    .retain(|field| *definitions == 1 && !field.is_empty());
                part.fields = search.found;
            }
        }
    }
    Ok(())
}

/// Its name and its type, if `entry` defines a variable at a fixed address.
fn global_variable<'a>(
    unit: Unit<'a>,
    entry: &Entry<'a>,
) -> Result<Option<(String, UnitOffset)>, Error> {
    let location =
        (entry.tag() == gimli::DW_TAG_variable).then(|| value(entry, gimli::DW_AT_location));
    let Some(AttributeValue::Exprloc(location)) = location.flatten() else {
        return Ok(None);
    };
    let mut operations = location.operations(unit.encoding());
    let (Ok(Some(Operation::Address { .. } | Operation::AddressIndex { .. })), Ok(None)) =
        (operations.next(), operations.next())
    else {
        return Ok(None);
    };
    // A definition leaves to its `extern` declaration what that has said.
    let declared =
        reference(entry, gimli::DW_AT_specification).map(|offset| unit.unit.entry(offset));
    let declared = declared.transpose()?;
    let both = || [entry].into_iter().chain(&declared);
    let kind = both().find_map(|own| reference(own, gimli::DW_AT_type));
    Ok(both().find_map(|own| name_of(unit, own)).zip(kind))
}

/// A damaged attribute is none.
fn value<'a>(entry: &Entry<'a>, attribute: gimli::DwAt) -> Option<AttributeValue<Bytes<'a>>> {
    entry.attr_value(attribute).ok()?
}

fn reference(entry: &Entry, attribute: gimli::DwAt) -> Option<UnitOffset> {
    match value(entry, attribute)? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

fn number(entry: &Entry, attribute: gimli::DwAt) -> Option<u64> {
    value(entry, attribute)?.udata_value()
}

fn name_of<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<String> {
    let name = unit.attr_string(value(entry, gimli::DW_AT_name)?).ok()?;
    Some(name.to_string_lossy().into_owned())
}

struct Search<'a> {
    unit: Unit<'a>,
    steps: usize,
    found: Vec<String>,
}

impl<'a> Search<'a> {
    /// Finds the innermost fields under `bytes` of a type, which the fields of `path` lead to.
    fn within(
        &mut self,
        kind: UnitOffset,
        bytes: Range<u64>,
        path: String,
        depth: usize,
    ) -> Result<(), Error> {
        if self.found.len() >= MOST_FIELDS || !self.may_go_on(depth) {
            return Ok(());
        }
        let entry = self.unit.unit.entry(kind)?;
        let inner = reference(&entry, gimli::DW_AT_type);
        let is_opaque = name_of(self.unit, &entry).is_some_and(|name| OPAQUE.contains(&&*name));
        let parts = match (entry.tag(), inner) {
            _ if is_opaque => Vec::new(),
            (gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type, _) => {
                self.members(kind, depth)?
            }
            (gimli::DW_TAG_array_type, Some(element)) => {
                self.elements(kind, element, &bytes, depth)?
            }
            (gimli::DW_TAG_pointer_type | gimli::DW_TAG_enumeration_type, _) | (_, None) => {
                Vec::new()
            }
            (_, Some(inner)) => return self.within(inner, bytes, path, depth + 1),
        };
        if parts.is_empty() && !self.found.contains(&path) {
            self.found.push(path.clone());
        }
        for (name, kind, place) in parts {
            let (start, end) = (bytes.start.max(place.start), bytes.end.min(place.end));
            if start < end {
                let own = start - place.start..end - place.start;
                self.within(kind, own, format!("{path}{name}"), depth + 1)?;
            }
        }
        Ok(())
    }

    fn may_go_on(&mut self, depth: usize) -> bool {
        self.steps += 1;
        self.steps <= MOST_STEPS && depth <= DEEPEST
    }

    fn children(&mut self, parent: UnitOffset, tag: gimli::DwTag) -> Result<Vec<Entry<'a>>, Error> {
        let (mut tree, mut found) = (self.unit.unit.entries_tree(Some(parent))?, Vec::new());
        let mut children = tree.root()?.children();
        while let Some(child) = children.next()?.filter(|_| self.may_go_on(0)) {
            if child.entry().tag() == tag {
                found.push(self.unit.unit.entry(child.entry().offset())?);
            }
        }
        Ok(found)
    }

    fn members(
        &mut self,
        kind: UnitOffset,
        depth: usize,
    ) -> Result<Vec<(String, UnitOffset, Range<u64>)>, Error> {
        let mut members = Vec::new();
        for member in self.children(kind, gimli::DW_TAG_member)? {
            let Some(kind) = reference(&member, gimli::DW_AT_type) else {
                continue;
            };
            let bits = number(&member, gimli::DW_AT_data_bit_offset)
                .zip(number(&member, gimli::DW_AT_bit_size));
            let start = number(&member, gimli::DW_AT_data_member_location).unwrap_or(0);
            let place = match bits {
                Some((first, count)) => first / 8..first.saturating_add(count).div_ceil(8),
                None => start..start.saturating_add(self.size(kind, depth + 1)?),
            };
            let name = name_of(self.unit, &member).map(|name| format!(".{name}"));
            members.push((name.unwrap_or_default(), kind, place));
        }
        Ok(members)
    }

    /// Those under `bytes`.
    fn elements(
        &mut self,
        array: UnitOffset,
        element: UnitOffset,
        bytes: &Range<u64>,
        depth: usize,
    ) -> Result<Vec<(String, UnitOffset, Range<u64>)>, Error> {
        let (size, lengths) = (self.size(element, depth + 1)?.max(1), self.lengths(array)?);
        let named = |flat: u64| {
            let (mut rest, mut name) = (flat, String::new());
            for &length in lengths.iter().skip(1).rev() {
                name.insert_str(0, &format!("[{}]", rest % length.max(1)));
                rest /= length.max(1);
            }
            let start = flat * size;
            (
                format!("[{rest}]{name}"),
                element,
                start..start.saturating_add(size),
            )
        };
        let under = bytes.start / size..bytes.end.div_ceil(size);
        Ok(under.take(MOST_FIELDS).map(named).collect())
    }

    /// Of each of an array's dimensions.
    fn lengths(&mut self, array: UnitOffset) -> Result<Vec<u64>, Error> {
        let length = |range: &Entry| {
            let by_bound = || number(range, gimli::DW_AT_upper_bound)?.checked_add(1);
            number(range, gimli::DW_AT_count)
                .or_else(by_bound)
                .unwrap_or(0)
        };
        Ok(self
            .children(array, gimli::DW_TAG_subrange_type)?
            .iter()
            .map(length)
            .collect())
    }

    fn size(&mut self, kind: UnitOffset, depth: usize) -> Result<u64, Error> {
        let entry = self.unit.unit.entry(kind)?;
        let inner = reference(&entry, gimli::DW_AT_type).filter(|_| self.may_go_on(depth));
        Ok(
            match (number(&entry, gimli::DW_AT_byte_size), entry.tag(), inner) {
                (Some(size), ..) => size,
                (None, gimli::DW_TAG_pointer_type, _) => POINTER,
                (None, gimli::DW_TAG_array_type, Some(element)) => {
                    let each = self.size(element, depth + 1)?;
                    self.lengths(kind)?
                        .into_iter()
                        .fold(each, u64::saturating_mul)
                }
                (None, _, Some(inner)) => self.size(inner, depth + 1)?,
                (None, _, None) => 0,
            },
        )
    }
}
