//! The plugin in a boot for sharing. It follows the calls from the kernel's first instruction on, and
//! from the first test on it hears every load and store.

use std::cell::RefCell;
use std::ffi::c_uint;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Mutex;

use super::counting::{BEGIN_PROGRAM, BEGIN_TEST, END_ROUND, FLUSH, MARKERS, OFF, ON, TALLY};
use super::landmarks::Landmark;
use super::qemu::{Access, Handle, Id, OnAccess, Qemu, Translation};
use super::routines::is_copy_routine;
use super::running_cpu::{Callback, with_running_cpu};
use super::steps::{Step, Steps};
use super::watching::{Manner, Watching};
use super::{memory_use, spelling};

struct Watcher {
    qemu: Qemu,
    out: BufWriter<File>,
    is_x86: bool,
    hears_all: bool,
    /// As `running_cpu` tells it.
    first_cpu: Option<usize>,
    steps: Steps,
    watching: Watching,
}

/// From the thread that installs the plugin to the one that runs the guest.
static INSTALLED: Mutex<Option<Box<Watcher>>> = Mutex::new(None);

thread_local! {
    /// Under `-icount` one thread runs both CPUs, so no access needs a lock.
    static WATCHER: RefCell<Option<&'static mut Watcher>> = const { RefCell::new(None) };
}

/// `None` if `symbols` names no function.
pub fn install(qemu: Qemu, out: File, is_x86: bool, symbols: &'static str) -> Option<()> {
    *INSTALLED.lock().ok()? = Some(Box::new(Watcher {
        qemu,
        out: BufWriter::new(out),
        is_x86,
        hears_all: false,
        first_cpu: None,
        steps: Steps::new(symbols, is_x86)?,
        watching: Watching::new(symbols),
    }));
    qemu.watch_translations(on_translation_with_id, on_translation_with_data);
    Some(())
}

fn with_watcher(work: impl FnOnce(&mut Watcher)) {
    WATCHER.with_borrow_mut(|watcher| watcher.as_deref_mut().map(work));
}

extern "C" fn on_reset() {
    with_watcher(|Watcher { qemu, .. }| {
        qemu.watch_translations(on_translation_with_id, on_translation_with_data);
    });
}

extern "C" fn on_translation_with_id(_: Id, block: Translation) {
    instrument(&block);
}

extern "C" fn on_translation_with_data(block: Translation, _: Handle) {
    instrument(&block);
}

fn instrument(block: &Translation) {
    if let Some(installed) = INSTALLED.lock().ok().and_then(|mut own| own.take()) {
        WATCHER.set(Some(Box::leak(installed)));
    }
    with_watcher(|watcher| watcher.instrument(block));
}

impl Callback for Step {
    type Data = Self;

    extern "C" fn call(cpu: usize, step: &Self) {
        with_watcher(|watcher| {
            let is_second = *watcher.first_cpu.get_or_insert(cpu) != cpu;
            watcher.watching.take(is_second.into(), step);
        });
    }
}

extern "C" fn on_access<const IS_ATOMIC: bool, const IS_COPYING: bool>(
    _: c_uint,
    access: Access,
    address: u64,
    _: Handle,
) {
    let manner = Manner {
        is_atomic: IS_ATOMIC,
        is_copying: IS_COPYING,
    };
    with_watcher(|Watcher { watching, .. }| {
        if address >> 63 == 1 && watching.heeds(manner) {
            let bytes = address..address.saturating_add(access.bytes());
            watching.access(bytes, access.is_store(), manner, || {
                access.is_memory(address)
            });
        }
    });
}

extern "C" fn on_access_in_switch(_: c_uint, access: Access, address: u64, _: Handle) {
    with_watcher(|watcher| match access.is_store() {
        true => watcher.watching.tree.save(address, !watcher.is_x86),
        false => drop(watcher.watching.tree.load(address)),
    });
}

extern "C" fn on_marker(_: c_uint, _: Access, address: u64, _: Handle) {
    with_watcher(|watcher| super::exit_unless_written(watcher.hear(address.to_le_bytes()[0])));
}

impl Watcher {
    fn instrument(&mut self, translation: &Translation) {
        let mut before = None;
        for (site, instruction) in translation.instructions(self.qemu) {
            let found = (self.steps).translate(&mut self.watching.tree, instruction, &mut before);
            if let Some(step) = found.step {
                site.call_before(with_running_cpu::<Step>, step);
            }
            let bytes = instruction.bytes();
            let callback = match found.landmark {
                Landmark::User => MARKERS.contains(&bytes).then_some(on_marker as OnAccess),
                Landmark::Switch => Some(on_access_in_switch as OnAccess),
                _ => self.on_access_by(bytes, found.function),
            };
            callback.inspect(|&callback| site.call_on_access(callback));
        }
    }

    fn on_access_by(&self, bytes: &[u8], function: &str) -> Option<OnAccess> {
        let (is_only_stack, is_atomic) = match self.is_x86 {
            true => (
                memory_use::is_only_stack_on_x86(bytes),
                memory_use::is_atomic_on_x86(bytes),
            ),
            false => (
                memory_use::is_only_stack_on_arm64(bytes),
                memory_use::is_atomic_on_arm64(bytes),
            ),
        };
        let is_string = self.is_x86 && spelling::is_string_store(bytes);
        match is_string || is_copy_routine(function) {
            _ if is_only_stack => None,
            true => Some(on_access::<false, true>),
            false if !self.hears_all => None,
            false if is_atomic => Some(on_access::<true, false>),
            false => Some(on_access::<false, false>),
        }
    }

    fn hear(&mut self, byte: u8) -> io::Result<()> {
        match byte {
            ON | OFF => self.watching.switch(byte == ON),
            END_ROUND => self.watching.end_round(),
            BEGIN_TEST => {
                self.watching.end_draw();
                if !std::mem::replace(&mut self.hears_all, true) {
                    self.qemu.reset(on_reset);
                }
            }
            // Each copy says it before its own run, and the draw goes on.
            BEGIN_PROGRAM => {}
            TALLY => self.watching.write_tally(&mut self.out)?,
            FLUSH => self.out.flush()?,
            text => self.out.write_all(&[text])?,
        }
        Ok(())
    }
}
