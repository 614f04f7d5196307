//! What the guest tells QEMU's plugin. `bootbench_record::counting` has the protocol.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::thread;
use std::time::Duration;

use bootbench_record::counting::{BEGIN_TEST, COUNTS_LINE, FLUSH, SYMBOLS, TALLY};

use crate::sys::marker::say;

/// Longer than any work that the kernel still has from booting.
const NAP: Duration = Duration::from_millis(20);

/// Before the first test. The plugin finds the kernel's copy routines by them. Reading them takes a
/// second, so it ends with the kernel's own code, unless `with_data` or there are modules to name too.
pub fn send_symbols(with_data: bool) {
    say(SYMBOLS);
    let needs_all = with_data || fs::read("/proc/modules").is_ok_and(|list| !list.is_empty());
    // A kernel without the file has none. It is not read whole, since PID 1 must stay small.
    if let Ok(symbols) = File::open("/proc/kallsyms") {
        let (mut symbols, mut line) = (BufReader::new(symbols), Vec::new());
        while let Ok(1..) = symbols.read_until(b'\n', &mut line) {
            say_text(&line);
            if !needs_all && line.ends_with(b" _etext\n") {
                break;
            }
            line.clear();
        }
    }
    say(FLUSH);
    say_text(COUNTS_LINE.as_bytes());
    say(FLUSH);
    // The plugin learns from the idle task where tasks keep their names, and no draw lets that run.
    say(BEGIN_TEST);
    thread::sleep(NAP);
}

/// Has the plugin write what it has counted, and then `line`, which says what that was.
pub fn tally(line: &str) {
    say(TALLY);
    say_line(line);
}

pub fn say_line(line: &str) {
    say_text(format!("{line}\n").as_bytes());
    say(FLUSH);
}

/// No byte of it can be taken for an order.
fn say_text(text: &[u8]) {
    (text.iter().copied().filter(|&byte| byte >= b'\t')).for_each(say);
}
