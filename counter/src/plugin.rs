//! A TCG plugin that counts instructions while the guest asks for it: those of a program, those that
//! are only spelling, and for a profile how often each single one runs, by which calls and in which task.
//!
//! Its arguments are `out=FILE,interface=VERSION[,profile=on]`. With `symbols=FILE` it is the `watcher`
//! of cache lines instead.

#[path = "allocations.rs"]
mod allocations;
#[path = "arena.rs"]
mod arena;
#[path = "by_address.rs"]
mod by_address;
#[path = "cache_lines.rs"]
mod cache_lines;
#[path = "calls.rs"]
mod calls;
#[path = "../../record/src/counting.rs"]
#[allow(dead_code)]
mod counting;
#[path = "following.rs"]
mod following;
#[path = "landmarks.rs"]
mod landmarks;
#[path = "memory_use.rs"]
mod memory_use;
#[path = "qemu.rs"]
mod qemu;
#[path = "roles.rs"]
mod roles;
#[path = "../../record/src/routines.rs"]
mod routines;
#[path = "running_cpu.rs"]
mod running_cpu;
#[path = "runs.rs"]
mod runs;
#[path = "spelling.rs"]
mod spelling;
#[path = "steps.rs"]
mod steps;
#[path = "../../record/src/symbols.rs"]
#[allow(dead_code)]
mod symbols;
#[path = "tasks.rs"]
mod tasks;
#[path = "totals.rs"]
mod totals;
#[path = "watcher.rs"]
mod watcher;
#[path = "watching.rs"]
mod watching;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_uint};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Mutex;

use self::counting::{
    BEGIN_PROGRAM, BEGIN_TEST, END_DRAW, FLUSH, IDLE_NOPS, MARKERS, OFF, ON, SYMBOLS, TALLY,
    TALLY_LINE,
};
use self::following::Following;
use self::landmarks::Transfer;
use self::qemu::{Access, Handle, Id, Info, Instruction, OnAccess, Qemu, Site, Translation};
use self::runs::Runs;
use self::spelling::{Kind, Routines};
use self::steps::Step;
use self::totals::Block;

/// What translated code calls back for. The less that is, the faster it runs.
#[derive(Clone, Copy, PartialEq)]
enum Watched {
    Markers,
    Test,
    Program,
}

struct Counter {
    qemu: Qemu,
    out: BufWriter<File>,
    is_x86: bool,
    is_profiling: bool,
    /// What a profiling plugin has heard of `/proc/kallsyms`, where it can follow calls.
    kallsyms: Option<String>,
    watched: Watched,
    /// The unfinished line, while the guest sends its symbols.
    symbol: Option<Vec<u8>>,
    routines: Routines,
    /// QEMU keeps their addresses, so they are never freed.
    blocks: HashMap<Block, &'static Block>,
    runs: Runs,
}

static COUNTER: Mutex<Option<Counter>> = Mutex::new(None);

thread_local! {
    /// Under `-icount` one thread runs all guest code, so each of its steps can do without a lock.
    static FOLLOWING: RefCell<Option<&'static mut Following>> = const { RefCell::new(None) };
}

/// # Safety
/// Only QEMU calls it.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qemu_plugin_install(
    id: Id,
    info: &Info,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    // SAFETY: they are this call's own.
    let (qemu, target, arguments) = unsafe { Qemu::installing(id, info, count, arguments) };
    let value = |key| (arguments.iter()).find_map(|argument| argument.strip_prefix(key));
    let (Some(Ok(file)), Ok(mut counter)) = (value("out=").map(File::create), COUNTER.lock())
    else {
        return 1;
    };
    if let Some(symbols) = value("symbols=").map(std::fs::read_to_string) {
        let symbols = symbols.unwrap_or_default().leak();
        return watcher::install(qemu, file, target == "x86_64", symbols).map_or(1, |()| 0);
    }
    let is_profiling = arguments.iter().any(|argument| argument == "profile=on");
    let counter = counter.insert(Counter {
        qemu,
        out: BufWriter::new(file),
        is_x86: target == "x86_64",
        is_profiling,
        kallsyms: (is_profiling && target != "arm").then(String::new),
        watched: Watched::Markers,
        symbol: None,
        routines: Routines::default(),
        blocks: HashMap::new(),
        runs: Runs::default(),
    });
    counter.watch_translations();
    0
}

extern "C" fn on_reset() {
    with_counter(|counter| counter.watch_translations());
}

extern "C" fn on_translation_with_id(_: Id, block: Translation) {
    with_counter(|counter| counter.instrument(&block));
}

extern "C" fn on_translation_with_data(block: Translation, _: Handle) {
    with_counter(|counter| counter.instrument(&block));
}

extern "C" fn on_step(_: c_uint, step: &Step) {
    with_following(|following| following.take(step));
}

extern "C" fn on_access_in_switch(_: c_uint, access: Access, address: u64, _: Handle) {
    with_following(|following| following.access_in_switch(access, address));
}

extern "C" fn on_marker(_: c_uint, _: Access, address: u64, _: Handle) {
    with_counter(|counter| exit_unless_written(counter.hear(address.to_le_bytes()[0])));
}

fn exit_unless_written(written: io::Result<()>) {
    if let Err(error) = written {
        eprintln!("cannot write the counts: {error}");
        std::process::exit(1);
    }
}

fn with_counter(work: impl FnOnce(&mut Counter)) {
    if let Ok(Some(counter)) = COUNTER.lock().as_deref_mut() {
        work(counter);
    }
}

/// `None` unless calls are followed.
fn with_following<T>(work: impl FnOnce(&mut Following) -> T) -> Option<T> {
    FOLLOWING.with_borrow_mut(|following| following.as_deref_mut().map(work))
}

impl Counter {
    fn watch_translations(&self) {
        (self.qemu).watch_translations(on_translation_with_id, on_translation_with_data);
    }

    fn instrument(&mut self, translation: &Translation) {
        let is_watched = self.watched != Watched::Markers;
        if translation.address() >> 63 == 1 && !is_watched {
            return;
        }
        let instructions = translation.instructions(self.qemu);
        let is_idle = |some: &[(Site, Instruction)]| some.iter().all(|(_, one)| is_nop(one));
        if instructions.get(..IDLE_NOPS / 2).is_some_and(is_idle) {
            return;
        }
        let (mut block, mut function, mut run) = (Block::default(), None, Vec::new());
        for (site, instruction) in instructions {
            let translate =
                |following: &mut Following| following.translate(site, instruction, &mut function);
            let followed = is_watched.then(|| with_following(translate));
            let (step, is_switch) = followed.flatten().unwrap_or_default();
            // The step comes before the count, so that a function's first instruction is charged to it.
            if let Some(step) = step {
                if step.arrival.is_some() {
                    self.end_run(&mut run);
                }
                site.call_before(on_step, step);
            }
            if is_watched && self.is_profiling {
                if runs::may_enter_a_page(instruction.address) {
                    self.end_run(&mut run);
                }
                run.push((site, instruction));
                if !(self.is_x86 && runs::cannot_fault_on_x86(instruction.bytes())) {
                    self.end_run(&mut run);
                }
            }
            let on_access = match MARKERS.contains(&instruction.bytes()) {
                true => Some(on_marker as OnAccess),
                false if is_watched => self.count_instruction(instruction, &mut block),
                false => None,
            };
            if let Some(callback) = on_access.or(is_switch.then_some(on_access_in_switch)) {
                site.call_on_access(callback);
            }
        }
        self.end_run(&mut run);
        if block != Block::default() {
            let kept = (self.blocks.entry(block)).or_insert_with(|| Box::leak(Box::new(block)));
            translation.call_before(totals::on_block, *kept);
        }
    }

    fn end_run(&mut self, run: &mut Vec<(Site, Instruction)>) {
        if let Some(&(first, _)) = run.first() {
            let instructions = run.drain(..).map(|(_, instruction)| instruction);
            first.call_before(totals::on_run, self.runs.of(instructions.collect()));
        }
    }

    /// Adds it to `block`, and returns what must hear of its loads and stores.
    fn count_instruction(&self, instruction: Instruction, block: &mut Block) -> Option<OnAccess> {
        block.instructions += u64::from(self.watched == Watched::Program);
        if self.routines.is_empty() || instruction.address >> 63 == 0 {
            return None;
        }
        block.kernel_instructions += 1;
        block.transfer = Transfer::of_x86(instruction.bytes());
        let on_access: OnAccess = match self.routines.at(instruction.address) {
            Some((Kind::Refill, is_first)) => {
                block.enters_refill |= is_first;
                return None;
            }
            Some((Kind::Thunk, _)) => {
                block.thunks += 1;
                return None;
            }
            Some((Kind::Slob, _)) => {
                block.slob_instructions += 1;
                return None;
            }
            Some((Kind::Copy, is_first)) => {
                block.enters_routine |= is_first;
                totals::on_access_by_routine
            }
            None if spelling::is_string_store(instruction.bytes()) => totals::on_access_by_string,
            None => return None,
        };
        block.copy_instructions += 1;
        Some(on_access)
    }

    fn hear(&mut self, byte: u8) -> io::Result<()> {
        match byte {
            ON | OFF => totals::switch(byte == ON),
            BEGIN_TEST => self.begin(Watched::Test),
            BEGIN_PROGRAM => self.begin(Watched::Program),
            END_DRAW => with_following(Following::end_draw).unwrap_or(Ok(()))?,
            TALLY => self.write_tally()?,
            SYMBOLS => self.symbol = Some(Vec::new()),
            FLUSH => {
                self.symbol = None;
                if let Some(kallsyms) = self.kallsyms.take() {
                    let following = Following::new(kallsyms.leak(), self.is_x86);
                    FOLLOWING.set(following.map(|following| Box::leak(Box::new(following))));
                }
                self.out.flush()?;
            }
            text => self.hear_text(text)?,
        }
        Ok(())
    }

    fn hear_text(&mut self, byte: u8) -> io::Result<()> {
        let Some(line) = &mut self.symbol else {
            return self.out.write_all(&[byte]);
        };
        line.push(byte);
        if byte == b'\n' {
            let text = String::from_utf8_lossy(line);
            if self.is_x86 {
                self.routines.read(&text);
            }
            self.kallsyms.iter_mut().for_each(|all| all.push_str(&text));
            if self.is_profiling {
                self.out.write_all(line)?;
            }
            line.clear();
        }
        Ok(())
    }

    fn begin(&mut self, watched: Watched) {
        totals::switch(false);
        totals::take();
        self.runs.forget_counts();
        with_following(Following::forget_counts);
        if std::mem::replace(&mut self.watched, watched) != watched {
            self.qemu.reset(on_reset);
        }
    }

    fn write_tally(&mut self) -> io::Result<()> {
        for (instruction, count) in self.runs.counts() {
            write!(self.out, "{:x} ", instruction.address)?;
            for byte in instruction.bytes() {
                write!(self.out, "{byte:02x}")?;
            }
            writeln!(self.out, " {count}")?;
        }
        self.runs.forget_counts();
        with_following(|following| following.write(&mut self.out)).transpose()?;
        let [instructions, thunks, copies, bytes, slob, refills] = totals::take();
        write!(self.out, "{TALLY_LINE} {instructions}")?;
        if !self.routines.is_empty() {
            write!(self.out, " {thunks} {copies} {bytes} {slob} {refills}")?;
        }
        writeln!(self.out)
    }
}

/// Of x86, arm64, ARM or Thumb.
fn is_nop(instruction: &Instruction) -> bool {
    matches!(
        instruction.bytes(),
        [0x90] | [0x1f, 0x20, 0x03, 0xd5] | [0x00, 0xf0, 0x20, 0xe3] | [0x00, 0xbf]
    )
}
