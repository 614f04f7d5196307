//! A kernel's functions by address, from the text of `/proc/kallsyms` or a `System.map`.

/// The last function of a module has no symbol after it, so distance must tell where it ends.
const LONGEST_FUNCTION: u64 = 128 << 10;
/// Beyond this lies the gap between the kernel and its modules.
const LARGEST_VARIABLE: u64 = 32 << 20;
/// Labels that the linker puts where code ends.
const ENDS: [&str; 3] = ["_etext", "_einittext", "__exittext_end"];

pub struct Symbols<'a>(Vec<Symbol<'a>>);

struct Symbol<'a> {
    address: u64,
    name: &'a str,
    is_code: bool,
}

impl<'a> Symbols<'a> {
    /// Passes over lines of any other form, and the zeros of hidden addresses.
    pub fn parse(text: &'a str) -> Self {
        let symbol = |line: &'a str| {
            let mut words = line.split_ascii_whitespace();
            let address = u64::from_str_radix(words.next()?, 16).ok()?;
            let (kind, name) = (words.next()?, words.next()?);
            // `__pi_NAME` is NAME's alias for position-independent code.
            let name = name.strip_prefix("__pi_").unwrap_or(name);
            let is_absolute = matches!(kind, "a" | "A");
            // ARM marks each switch between code and data with a symbol such as `$x`.
            (address != 0 && !is_absolute && !name.starts_with('$')).then(|| Symbol {
                address,
                name,
                is_code: matches!(kind, "t" | "T" | "w" | "W") && !ENDS.contains(&name),
            })
        };
        let mut symbols: Vec<_> = text.lines().filter_map(symbol).collect();
        symbols.sort_by_key(|symbol| symbol.address);
        symbols.dedup_by(|later, kept| {
            let is_alias = later.address == kept.address;
            if is_alias && later.rank() < kept.rank() {
                std::mem::swap(later, kept);
            }
            is_alias
        });
        Self(symbols)
    }

    /// Of any symbol in `text`, though it be a label or an alias.
    pub fn address_of(name: &str, text: &str) -> Option<u64> {
        let line = text
            .lines()
            .find(|line| line.split_ascii_whitespace().nth(2) == Some(name))?;
        u64::from_str_radix(line.split_ascii_whitespace().next()?, 16).ok()
    }

    pub fn is_empty(&self) -> bool {
        !self.0.iter().any(|symbol| symbol.is_code)
    }

    /// Where the lowest function begins.
    pub fn start(&self) -> Option<u64> {
        let mut code = self.0.iter().filter(|symbol| symbol.is_code);
        code.next().map(|symbol| symbol.address)
    }

    /// The global variable that holds `address`, without a compiler's suffix, and the offset into it.
    pub fn variable_at(&self, address: u64) -> Option<(&'a str, u64)> {
        let [symbol, next, ..] = self.from(address) else {
            return None;
        };
        let is_variable = !symbol.is_code && !is_label(symbol.name);
        (is_variable && next.address - symbol.address <= LARGEST_VARIABLE)
            .then_some((symbol.stem()?, address - symbol.address))
    }

    /// The function that holds `address`, without a compiler's suffix, and the offset into it.
    pub fn function_at(&self, address: u64) -> Option<(&'a str, u64)> {
        let symbol = self.from(address).first()?;
        let offset = address - symbol.address;
        (symbol.is_code && offset < LONGEST_FUNCTION).then_some((symbol.stem()?, offset))
    }

    /// The last symbol at or before `address`, and all after it.
    fn from(&self, address: u64) -> &[Symbol<'a>] {
        let after = self.0.partition_point(|symbol| symbol.address <= address);
        after.checked_sub(1).map_or(&[], |last| &self.0[last..])
    }
}

impl<'a> Symbol<'a> {
    /// No C name holds a dot: `.isra.0`, `.constprop.0`, `.part.0`, `.cold`, `.llvm.123`.
    fn stem(&self) -> Option<&'a str> {
        self.name.split('.').find(|part| !part.is_empty())
    }

    /// The lowest names an address. It does not depend on the order of lines, so that two kernels,
    /// or a kernel and its `System.map`, choose alike.
    fn rank(&self) -> impl Ord {
        let name = self.name;
        let is_other_abi = ["__ia32_", "__do_", "__se_"]
            .iter()
            .any(|p| name.starts_with(p));
        let underscores = name.bytes().take_while(|&byte| byte == b'_').count();
        (
            !self.is_code,
            is_label(name),
            is_other_abi,
            underscores,
            name,
        )
    }
}

/// Whether it only marks where a section begins or ends.
fn is_label(name: &str) -> bool {
    const OWN: [&str; 6] = ["_text", "_stext", "_sinittext", "_sdata", "_edata", "_end"];
    let has_end = ["_start", "_end", "_begin", "_stop"].map(|end| name.ends_with(end));
    OWN.contains(&name) || ENDS.contains(&name) || name.starts_with("__") && has_end.contains(&true)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "0000000000000000 A fixed_percpu_data\n\
        ffffffffc0001000 t ext4_read.isra.0\t[ext4]\r\n\
        ffffffff81000000 T _text\n\
        ffffffff81000000 T startup_64\n\
        ffffffff81000100 t __do_sys_getppid\n\
        ffffffff81000100 T __ia32_sys_getppid\n\
        ffffffff81000100 T __x64_sys_getppid\n\
        ffffffff81000110 t $x\n\
        ffffffff81000200 t vfs_read.cold\n\
        ffffffff81000280 T __pi___x86_indirect_thunk_rax\n\
        ffffffff81000280 T __x86_indirect_thunk_rax\n\
        ffffffff81000300 T _etext\n\
        ffffffff82000000 D jiffies\n\
        ffffffff82000040 b count.12\n\
        ffffffff82000080 B _end\n";

    #[test]
    fn addresses_get_the_name_that_a_developer_would_search_for() {
        let symbols = Symbols::parse(TEXT);
        for (address, expected) in [
            (0xffff_ffff_8100_0004, Some(("startup_64", 4))),
            (0xffff_ffff_8100_0120, Some(("__x64_sys_getppid", 0x20))),
            (0xffff_ffff_8100_0200, Some(("vfs_read", 0))),
            (0xffff_ffff_8100_0280, Some(("__x86_indirect_thunk_rax", 0))),
            (0xffff_ffff_c000_1010, Some(("ext4_read", 0x10))),
            (0xffff_ffff_8100_0304, None),
            (0xffff_ffff_8200_0000, None),
            (0xffff_ffff_c010_0000, None),
            (0x40_1000, None),
        ] {
            assert_eq!(symbols.function_at(address), expected, "{address:x}");
        }
    }

    #[test]
    fn only_data_between_two_symbols_is_a_variable() {
        let symbols = Symbols::parse(TEXT);
        for (address, expected) in [
            (0xffff_ffff_8200_0004, Some(("jiffies", 4))),
            (0xffff_ffff_8200_0048, Some(("count", 8))),
            (0xffff_ffff_8100_0200, None),
            (0xffff_ffff_8100_0304, None),
            (0xffff_ffff_8200_0088, None),
            (0xffff_8880_0000_0000, None),
        ] {
            assert_eq!(symbols.variable_at(address), expected, "{address:x}");
        }
    }

    #[test]
    fn hidden_addresses_and_debians_stand_in_for_a_map_name_nothing() {
        let stand_in = "ffffffffffffffff B The real System.map is in the debug package";
        assert!(Symbols::parse(stand_in).is_empty());
        assert!(Symbols::parse("0000000000000000 T startup_64").is_empty());
    }
}
