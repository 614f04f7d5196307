//! Payloads: a definition, a program or script, a library, and a tar file.

use std::hint::black_box;

use bootbench_image::Arch;
use bootbench_image::payload::Packed;

use crate::{Parser, files};

pub const PARSER: Parser = Parser {
    name: "payload",
    feed,
    seeds,
};

const FILES: [&str; 5] = [
    "payload/payload.toml",
    "payload/files/spawn.sh",
    "payload/root/bin/sh",
    "payload/root/etc/ld.so.conf",
    "payload/files.tar",
];

fn feed(input: &[u8]) -> bool {
    let [definition, ..] = files::put_each(FILES, input);
    if reaches_out(&std::fs::read(&definition).unwrap()) {
        return false;
    }
    let opened = Packed::open(&definition).and_then(|packed| {
        black_box(packed.orders().test_ids());
        packed.check_fits(Arch::named("x86_64").unwrap(), "512M".parse().ok())
    });
    opened.map_err(|error| black_box(error.to_string())).is_ok()
}

/// A payload may pack any file of this machine, which would fuzz the disk instead of the parser.
fn reaches_out(definition: &[u8]) -> bool {
    let text = String::from_utf8_lossy(definition);
    let Ok(keys) = toml::from_str::<toml::Table>(text.trim_start_matches('\u{feff}')) else {
        return false;
    };
    let path = |key| keys.get(key).and_then(toml::Value::as_str);
    path("root") != Some("root") || !matches!(path("files"), None | Some("files" | "files.tar"))
}

fn seeds() -> Vec<Vec<u8>> {
    let example = String::from_utf8(files::sample("examples/payload/payload.toml")).unwrap();
    let keys = "root = \"root\"\nneeds = [\"/etc\"]\nmemory = \"256M\"\nenv = { A = \"b\" }\n";
    let definition = format!("{keys}{example}")
        .replace("\"gzip\",", "\"sh\",")
        .replace("seq ", "sh ");
    let script = files::sample("examples/payload/files/spawn.sh");
    let packed = definition.replace("\"files\"", "\"files.tar\"");
    let search = b"include /etc/*.conf\n/lib\n";
    let timing_itself = "format = 1\nname = 'p'\nroot = 'root'\nuser = 'nobody'\n[[setup]]\nrun = ['sh']\nready = 'up'\n\
        [[test]]\ncases = { a = 'b' }\nrun = ['sh']\njson = '/a'\nfile = 'f'\nunit = 's'\n".to_owned();
    [
        (&definition, false),
        (&packed, true),
        (&timing_itself, false),
    ]
    .map(|(definition, dynamic)| {
        let shell = program(dynamic);
        files::join(&[
            definition.as_bytes(),
            &script,
            &shell,
            search,
            &tar(&script),
        ])
    })
    .into()
}

/// The headers of an x86-64 program. A dynamic one is its own interpreter and library.
fn program(dynamic: bool) -> Vec<u8> {
    let mut file = vec![0; 384];
    file[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    file[232..248].copy_from_slice(b"/bin/sh\0$ORIGIN\0");
    let header = [(16, 2), (18, 62), (24, 1), (32, 64), (52, 64), (54, 56)];
    let load = [
        (56, if dynamic { 3 } else { 1 }),
        (64, 1),
        (96, 128),
        (97, 1),
    ];
    let interpreter = [(120, 3), (128, 232), (152, 8)];
    let table = [(176, 2), (185, 1), (208, 80)];
    let tags = [
        (256, 1),
        (272, 5),
        (280, 232),
        (288, 10),
        (296, 16),
        (304, 29),
        (312, 8),
    ];
    for (offset, value) in [&header[..], &load, &interpreter, &table, &tags].concat() {
        file[offset] = value;
    }
    file
}

fn tar(script: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o755);
    header.set_size(script.len() as u64);
    archive.append_data(&mut header, "a/b", script).unwrap();
    header.set_size(0);
    header.set_entry_type(tar::EntryType::Symlink);
    archive.append_link(&mut header, "spawn.sh", "a/b").unwrap();
    archive.into_inner().unwrap()
}
