//! Stand-ins for the tools of the shell test. Each does the real job, on the test's input only.

use std::fs;
use std::io::{self, Read};

use crate::error::{Context, Error, Result, ensure};
use crate::helper::Helper;
use crate::workload::write_whole;

/// Prints its argument less one.
pub const EXPR: Helper = Helper {
    name: "expr",
    main: |_, arguments| print(format!("{}\n", number(arguments)?.saturating_sub(1)).as_bytes()),
};

/// Its argument is the number of lines to expect.
pub const SORT: Helper = Helper {
    name: "sort",
    main: |_, arguments| {
        let text = input()?;
        let mut lines = counted_lines(&text, arguments)?;
        lines.sort();
        print(lines.concat().as_bytes())
    },
};

pub const OD: Helper = Helper {
    name: "od",
    main: |_, _| print(&octal_dump(input()?.as_bytes())),
};

pub const GREP: Helper = Helper {
    name: "grep",
    main: |_, arguments| {
        let (word, text) = (first(arguments)?, input()?);
        let lines = text
            .split_inclusive('\n')
            .filter(|line| line.contains(word));
        print(lines.collect::<String>().as_bytes())
    },
};

pub const TEE: Helper = Helper {
    name: "tee",
    main: |_, arguments| {
        let (file, text) = (first(arguments)?, input()?);
        print(text.as_bytes())?;
        fs::write(file, text).or_fail("write a file")
    },
};

/// Its argument is the number of lines to expect.
pub const WC: Helper = Helper {
    name: "wc",
    main: |_, arguments| {
        let text = input()?;
        let lines = counted_lines(&text, arguments)?.len();
        let words = text.split_whitespace().count();
        print(format!("{lines:7} {words:7} {:7}\n", text.len()).as_bytes())
    },
};

pub const RM: Helper = Helper {
    name: "rm",
    main: |_, files| files.iter().try_for_each(fs::remove_file).or_fail("unlink"),
};

fn first(arguments: &[String]) -> Result<&str> {
    let first = arguments.first().map(String::as_str);
    first.ok_or_else(|| Error::failed("needs an argument"))
}

fn number(arguments: &[String]) -> Result<usize> {
    first(arguments)?
        .parse()
        .map_err(|_| Error::failed("needs a number"))
}

fn input() -> Result<String> {
    let mut text = String::with_capacity(40 << 10);
    io::stdin().read_to_string(&mut text).or_fail("read")?;
    Ok(text)
}

fn counted_lines<'a>(text: &'a str, arguments: &[String]) -> Result<Vec<&'a str>> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    ensure(
        lines.len() == number(arguments)?,
        "got the wrong number of lines",
    )?;
    Ok(lines)
}

/// In the blocks that C's buffered output would write.
fn print(bytes: &[u8]) -> Result<()> {
    bytes
        .chunks(4096)
        .try_for_each(|block| write_whole(rustix::stdio::stdout(), block))
}

fn octal_dump(bytes: &[u8]) -> Vec<u8> {
    let mut dump = Vec::with_capacity(bytes.len() * 4 + 32);
    let octal = |dump: &mut Vec<u8>, value: usize, digits: usize| {
        dump.extend(
            (0..digits)
                .rev()
                .map(|digit| b"01234567"[(value >> (3 * digit)) & 7]),
        );
    };
    for (row, words) in bytes.chunks(16).enumerate() {
        octal(&mut dump, row * 16, 7);
        for word in words.chunks(2) {
            dump.push(b' ');
            let word = word
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | usize::from(byte));
            octal(&mut dump, word, 6);
        }
        dump.push(b'\n');
    }
    octal(&mut dump, bytes.len(), 7);
    dump.push(b'\n');
    dump
}

#[cfg(test)]
mod tests {
    #[test]
    fn dumps_as_od_does() {
        assert_eq!(
            super::octal_dump(b"abc"),
            b"0000000 061141 000143\n0000003\n"
        );
    }
}
