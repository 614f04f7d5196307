//! What building reads: a configuration, git's patches, and a C file.

use std::hint::black_box;

use bootbench_source::{Config, Outline, Setting, patches};

use crate::Parser;

pub const PARSER: Parser = Parser {
    name: "sources",
    feed,
    seeds,
};

fn feed(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    black_box(text.parse::<Setting>().ok());
    let outline = Outline::of(&text);
    let has_function = (0..50).any(|line| {
        black_box((outline.code_at(line), outline.is_in_definition(line)));
        outline.function_at(line).is_some()
    });
    let config = Config::parse(&text).inspect(|config| {
        let again = Config::parse(&config.to_string()).unwrap();
        assert!(
            config
                .settings()
                .map(|own| &own.name)
                .eq(again.settings().map(|own| &own.name))
        );
    });
    !patches(&text).is_empty() || has_function || config.is_ok()
}

fn seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "# Linux\nCONFIG_SMP=y\n# CONFIG_NET is not set\nconfig_lsm = \"a,b\" # why\nCONFIG_BASE=0xff\n",
        "\0abc\n--- a/f.c\n+++ b/f.c\n@@ -3 +3,2 @@ int f(void)\n-a\n+b\n+c\n",
        "/* a */\nstruct s = {\n};\nSYSCALL_DEFINE1(dup, int, fd)\n{\n\tputs(\"/*\\\"\"); // b\n}\n",
    ];
    seeds.map(Vec::from).into()
}
