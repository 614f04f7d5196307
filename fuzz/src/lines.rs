//! A kernel's source lines and fields: a `vmlinux` with DWARF, or the table that a run folder keeps of it.

use std::collections::HashMap;
use std::hint::black_box;

use bootbench_image::{Kernel, LineTable};
use bootbench_record::sharing::Part;

use crate::kernel::fixtures::{build_vmlinux, bzimage_around};
use crate::{Parser, files};

pub const PARSER: Parser = Parser {
    name: "lines",
    feed,
    seeds,
};

fn feed(input: &[u8]) -> bool {
    let of_build = || {
        files::put("tree/vmlinux", input);
        let image = files::put("tree/arch/x86/boot/bzImage", &bzimage_around(input));
        let kernel = Kernel::open(&image).ok()?;
        let mut part = Part {
            variable: "table".into(),
            offset: 0,
            length: 64,
            fields: Vec::new(),
        };
        black_box(kernel.name_fields(&mut [&mut part]).ok());
        kernel.line_table().ok()?
    };
    let Some(table) = LineTable::from_stored(input).ok().or_else(of_build) else {
        return false;
    };
    black_box(table.stored().ok());
    let counts = HashMap::from_iter((0..200).map(|offset| (offset, 1)));
    !table.lines(&counts).is_empty()
}

fn seeds() -> Vec<Vec<u8>> {
    let tree = tempfile::tempdir().unwrap();
    let build = |dwarf| build_vmlinux(tree.path(), tree.path(), "init/main.c", &[dwarf, "-Wl,-N"]);
    let stored = br#"{"format":1,"files":["a.c"],"rows":[[0,0,3],[9,0,0]],"sources":null}"#;
    vec![build("-gdwarf-4"), build("-gdwarf-5"), stored.into()]
}
