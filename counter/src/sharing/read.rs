//! Reads the plugin's file of a boot for sharing. `bootbench_record::counting` has its lines.

use std::collections::HashMap;
use std::mem::take;

use bootbench_record::counting::{
    ACCESS_LINE, ACCESSES, DONE_LINE, DRAW_LINE, LESS_LINE, SHARED_LINE, TALLY_LINE,
};

use crate::stretch::parse_done;

/// What was tallied at one time.
#[derive(Default)]
pub struct Stretch<'a> {
    /// Of both copies together.
    pub operations: u64,
    pub lines: Vec<Line<'a>>,
}

pub struct Line<'a> {
    pub address: u64,
    pub uses: f64,
    /// For each CPU, a bit for each byte.
    pub read: [u64; 2],
    pub written: [u64; 2],
    pub allocated_by: Option<&'a str>,
    pub accesses: Vec<Access<'a>>,
}

pub struct Access<'a> {
    pub is_store: bool,
    pub is_atomic: bool,
    pub count: u64,
    pub bytes: u64,
    pub path: &'a str,
}

/// `visit` gets the test, each draw that the guest stands by, and what is subtracted from it.
pub fn for_each_draw<'a>(
    file: &'a str,
    mut visit: impl FnMut(&'a str, &Stretch<'a>, &Stretch<'a>),
) -> Result<(), String> {
    // QEMU's end may have cut the last line off.
    let file = &file[..file.rfind('\n').unwrap_or(0)];
    let mut draws_left: HashMap<_, _> = file.lines().filter_map(parse_done).collect();
    let (mut lines, mut less) = (Vec::new(), None);
    for text in file.lines() {
        let damaged = || format!("QEMU's plugin wrote a damaged line: {text:.60}");
        match text.split_once(' ').ok_or_else(damaged)? {
            (SHARED_LINE, rest) => lines.push(parse_line(rest).ok_or_else(damaged)?),
            (ACCESS_LINE, rest) => {
                let (line, access) = lines
                    .last_mut()
                    .zip(parse_access(rest))
                    .ok_or_else(damaged)?;
                line.accesses.push(access);
            }
            (TALLY_LINE, turns) if turns.split(' ').any(|own| own == "0") => {
                return Err(
                    "QEMU's plugin heard only one of the two CPUs; try another version of QEMU"
                        .into(),
                );
            }
            (TALLY_LINE | DONE_LINE, _) => {}
            (word @ (DRAW_LINE | LESS_LINE), rest) => {
                let (test, operations) = rest.split_once(' ').ok_or_else(damaged)?;
                let stretch = Stretch {
                    operations: operations.parse().map_err(|_| damaged())?,
                    lines: take(&mut lines),
                };
                let earlier = less.take().filter(|&(of, _)| of == test);
                match (word, draws_left.get_mut(test)) {
                    (LESS_LINE, _) => less = Some((test, stretch)),
                    (_, Some(left @ 1..)) => {
                        *left -= 1;
                        visit(test, &stretch, &earlier.unwrap_or_default().1);
                    }
                    _ => {}
                }
            }
            _ => return Err(damaged()),
        }
    }
    Ok(())
}

fn hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word, 16).ok()
}

fn parse_line(rest: &str) -> Option<Line<'_>> {
    let [
        address,
        uses,
        read,
        written,
        other_read,
        other_written,
        allocated_by,
    ] = *Vec::from_iter(rest.split(' '))
    else {
        return None;
    };
    Some(Line {
        address: hex(address)?,
        uses: (uses.parse::<f32>().ok())
            .filter(|uses| uses.is_finite())?
            .into(),
        read: [hex(read)?, hex(other_read)?],
        written: [hex(written)?, hex(other_written)?],
        allocated_by: Some(allocated_by).filter(|name| !name.is_empty()),
        accesses: Vec::new(),
    })
}

fn parse_access(rest: &str) -> Option<Access<'_>> {
    let [kind, count, bytes, path] = *Vec::from_iter(rest.split(' ')) else {
        return None;
    };
    let [load, _, atomic] = ACCESSES;
    ACCESSES.contains(&kind).then_some(Access {
        is_store: kind != load,
        is_atomic: kind == atomic,
        count: count.parse::<u32>().ok()?.into(),
        bytes: hex(bytes)?,
        path,
    })
}
