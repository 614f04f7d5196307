//! Reads the plugin's file: the kernel's symbols, and then each stretch that the guest had tallied.

use std::collections::HashMap;
use std::mem::take;

use bootbench_record::counting::{
    COUNTS_LINE, DONE_LINE, DRAW_LINE, DRAWN_LINE, FRAME_LINE, LESS_LINE, TALLY_LINE, TASK_LINE,
    TEST_LINE,
};
use bootbench_record::draws::Spelling;
use bootbench_record::paths::Listed;

/// One instruction, and how often it ran.
pub struct Executed {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// All draws of a built-in test, with their instructions by the guest's clock.
    Test { clocked: u64 },
    /// One draw of a program.
    Draw,
    /// A shorter run, to be subtracted from the next draw.
    Less,
}

pub struct Stretch<'a> {
    pub test: &'a str,
    pub role: Role,
    pub operations: u64,
    /// 0 for a built-in test.
    pub instructions: u64,
    pub spelling: Option<Spelling>,
    /// Empty unless the plugin profiled.
    pub executed: Vec<Executed>,
    /// The call paths of each draw. Empty unless it followed calls too.
    pub draws: Vec<Vec<Listed<'a>>>,
    /// Each name of a task, with its instructions. Empty unless it could read the names too.
    pub tasks: Vec<(&'a str, u64)>,
}

/// The text of `/proc/kallsyms`, and the rest without a last line that QEMU's end cut off.
pub fn split(file: &str) -> Option<(&str, &str)> {
    let (symbols, counts) = file.split_once(COUNTS_LINE)?;
    Some((symbols, &counts[..counts.rfind('\n').unwrap_or(0)]))
}

/// Leaves out the draws of a program that failed, and those of a round that did.
pub fn for_each<'a>(counts: &'a str, mut visit: impl FnMut(Stretch<'a>)) -> Result<(), String> {
    let mut draws_left: HashMap<_, _> = counts.lines().filter_map(parse_done).collect();
    let (mut executed, mut frames, mut tasks) = (Vec::new(), Vec::new(), Vec::new());
    let (mut draws, mut tally) = (Vec::new(), None);
    for line in counts.lines().filter(|line| parse_done(line).is_none()) {
        if line == DRAWN_LINE {
            draws.push(take(&mut frames));
            continue;
        }
        let damaged = || format!("QEMU's plugin wrote a damaged line: {line:.60}");
        match line.split_once(' ').ok_or_else(damaged)? {
            (TALLY_LINE, numbers) => tally = Some(parse_tally(numbers).ok_or_else(damaged)?),
            (FRAME_LINE, rest) => frames.push(parse_frame(rest).ok_or_else(damaged)?),
            (TASK_LINE, rest) => tasks.push(parse_task(rest).ok_or_else(damaged)?),
            (word @ (TEST_LINE | DRAW_LINE | LESS_LINE), rest) => {
                let (test, role, operations) = parse_role(word, rest).ok_or_else(damaged)?;
                let (instructions, spelling) = tally.take().ok_or_else(damaged)?;
                draws.extend(Some(take(&mut frames)).filter(|last| !last.is_empty()));
                let (executed, draws, tasks) =
                    (take(&mut executed), take(&mut draws), take(&mut tasks));
                match (role, draws_left.get_mut(test)) {
                    (Role::Test { .. }, _) | (Role::Less, Some(1..)) => {}
                    (Role::Draw, Some(left @ 1..)) => *left -= 1,
                    _ => continue,
                }
                visit(Stretch {
                    test,
                    role,
                    operations,
                    instructions,
                    spelling,
                    executed,
                    draws,
                    tasks,
                });
            }
            (address, rest) => executed.push(parse_executed(address, rest).ok_or_else(damaged)?),
        }
    }
    Ok(())
}

pub fn parse_done(line: &str) -> Option<(&str, u32)> {
    let (test, draws) = line.strip_prefix(DONE_LINE)?.trim_start().split_once(' ')?;
    Some((test, draws.parse().ok()?))
}

fn parse_tally(numbers: &str) -> Option<(u64, Option<Spelling>)> {
    let numbers: Result<Vec<u64>, _> = numbers.split(' ').map(str::parse).collect();
    match *numbers.ok()? {
        [instructions] => Some((instructions, None)),
        [
            instructions,
            thunks,
            copy_instructions,
            copied_bytes,
            slob_instructions,
            refill_instructions,
        ] => Some((
            instructions,
            Some(Spelling {
                thunks,
                copy_instructions,
                copied_bytes,
                slob_instructions,
                refill_instructions,
            }),
        )),
        _ => None,
    }
}

fn parse_role<'a>(word: &str, rest: &'a str) -> Option<(&'a str, Role, u64)> {
    let mut words = rest.split(' ');
    let (test, operations) = (words.next()?, words.next()?.parse().ok()?);
    let role = match word {
        DRAW_LINE => Role::Draw,
        LESS_LINE => Role::Less,
        _ => Role::Test {
            clocked: words.next()?.parse().ok()?,
        },
    };
    Some((test, role, operations))
}

fn parse_frame(rest: &str) -> Option<Listed<'_>> {
    let (depth, rest) = rest.split_once(' ')?;
    let (function, own) = rest.split_once(' ')?;
    Some((depth.parse().ok()?, function, own.parse().ok()?))
}

fn parse_task(rest: &str) -> Option<(&str, u64)> {
    let (instructions, name) = rest.split_once(' ')?;
    Some((name, instructions.parse().ok()?))
}

fn parse_executed(address: &str, rest: &str) -> Option<Executed> {
    let (bytes, count) = rest.split_once(' ')?;
    let byte = |at| u8::from_str_radix(bytes.get(at..at + 2)?, 16).ok();
    Some(Executed {
        address: u64::from_str_radix(address, 16).ok()?,
        bytes: (0..bytes.len())
            .step_by(2)
            .map(byte)
            .collect::<Option<_>>()?,
        count: count.parse().ok()?,
    })
}
