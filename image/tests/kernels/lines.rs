//! Source lines and fields, from what a real compiler writes.

use std::collections::HashMap;
use std::fs;

use bootbench_image::Kernel;
use bootbench_record::profile::SourceLine;
use bootbench_record::sharing::Part;

use crate::fixtures::*;

/// Of the instruction that begins the second function.
fn line(kernel: &Kernel) -> SourceLine {
    let table = kernel.line_table().unwrap().unwrap();
    table.lines(&HashMap::from([(64, 5)]))["init/main.c"][0].clone()
}

#[test]
fn a_built_tree_gives_an_inlined_line_and_its_text_however_it_was_built() {
    for (build, source, flags) in [
        ("tree", "init/main.c", ["-gdwarf-4", "-gz=none"]),
        ("tree", "./init/main.c", ["-gdwarf-5", "-gz=zlib"]),
        ("tree/out", "../init/main.c", ["-gdwarf-5", "-gz=none"]),
        ("out", "", ["-gdwarf-4", "-gz=none"]),
        ("out", "", ["-gdwarf-5", "-gz=none"]),
    ] {
        let folder = Folder::with(&[(&format!("{build}/arch/x86/boot/bzImage"), Vec::new())]);
        let absolute = folder.path("tree/init/main.c").display().to_string();
        let source = if source.is_empty() { &absolute } else { source };
        let vmlinux = build_vmlinux(&folder.path("tree"), &folder.path(build), source, &flags);
        let image = folder.path(build).join("arch/x86/boot/bzImage");
        fs::write(&image, bzimage_around(&vmlinux)).unwrap();
        let expected = SourceLine(4, 5, "__asm__ volatile(\"nop\");".into());
        assert_eq!(line(&folder.open(build)), expected, "{source} {flags:?}");
        assert!(folder.open(build).line_table_of_build().is_some());

        fs::write(&image, bzimage()).unwrap();
        assert!(
            !folder.open(build).has_debug_information(),
            "of another build"
        );
    }
}

#[test]
fn a_debug_package_is_read_only_on_demand_and_must_be_of_the_same_build() {
    let tree = Folder::with(&[]);
    let vmlinux = build_vmlinux(&tree.path(""), &tree.path(""), "init/main.c", &["-g"]);
    let [image, debug] =
        ["", "-dbg"].map(|part| format!("linux-image-{RELEASE}{part}_1_amd64.deb"));
    let beside = |packed_image| {
        let inner = format!("./usr/lib/debug/boot/vmlinux-{RELEASE}");
        let folder = Folder::with(&[
            (&image, deb(&[("./boot/vmlinuz", packed_image)])),
            (&debug, deb(&[(&inner, vmlinux.clone())])),
        ]);
        (folder.open(&image), folder)
    };
    let (kernel, _folder) = beside(bzimage_around(&vmlinux));
    assert_eq!(line(&kernel), SourceLine(4, 5, String::new()));
    assert!(kernel.line_table_of_build().is_none());
    let (other, _folder) = beside(bzimage());
    assert_says(
        &other.line_table().unwrap_err().to_string(),
        "of another build",
    );
}

#[test]
fn bytes_of_a_global_get_the_names_of_their_innermost_fields() {
    for dwarf in ["-gdwarf-4", "-gdwarf-5"] {
        let tree = Folder::with(&[("arch/x86/boot/bzImage", Vec::new())]);
        let vmlinux = build_vmlinux(&tree.path(""), &tree.path(""), "init/main.c", &[dwarf]);
        fs::write(tree.path("arch/x86/boot/bzImage"), bzimage_around(&vmlinux)).unwrap();
        let fields = |variable: &str, offset, length| {
            let mut part = Part {
                variable: variable.into(),
                offset,
                length,
                fields: Vec::new(),
            };
            tree.open("").name_fields(&mut [&mut part]).unwrap();
            part.fields.join(" ")
        };
        assert_eq!(fields("table", 16, 4), "[1].hits");
        assert_eq!(fields("table", 4, 1), "[0].on [0].off");
        assert_eq!(fields("table", 60, 1), "[3].next [3].name[1][1]");
        assert_eq!([fields("plain", 0, 8), fields("absent", 0, 8)], ["", ""]);
    }
}
