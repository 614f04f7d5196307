//! Runs a draw's operations at several depths of the stack.
//!
//! The kernel starts a stack anywhere within a page. Where a forked child's frames happen to cross
//! into a second page, it takes one more fault, and a fork costs 4% more. Each depth is as likely as
//! any other, so a draw that tries them in even steps has the same mean, and none of that luck.

use std::hint::black_box;

use crate::error::Result;
use crate::workload::Workload;

const DEPTHS: u64 = 8;
/// With the return address and the saved registers, an eighth of a page.
const FRAME_BYTES: usize = 4096 / 8 - 32;
/// More than any operation needs at the greatest depth.
const TOUCHED_BYTES: usize = 16 << 10;

pub struct AtEachDepth<'a>(pub &'a mut dyn Workload);

impl Workload for AtEachDepth<'_> {
    fn run(&mut self, count: u64) -> Result<()> {
        let parts = count.min(DEPTHS);
        (0..parts).try_for_each(|part| {
            let share = count * (part + 1) / parts - count * part / parts;
            below(part * DEPTHS / parts, &mut || self.0.run(share))
        })
    }

    fn available(&self) -> u64 {
        self.0.available()
    }

    fn refill(&mut self) -> Result<()> {
        self.0.refill()
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }
}

/// Takes the page faults of the deepest frames, which a short warm-up does not reach.
#[inline(never)]
pub fn touch() {
    black_box(&mut [0_u8; TOUCHED_BYTES]);
}

#[inline(never)]
fn below(frames: u64, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let mut frame = std::mem::MaybeUninit::<[u8; FRAME_BYTES]>::uninit();
    let done = match frames {
        0 => work(),
        _ => below(frames - 1, work),
    };
    black_box(&mut frame);
    done
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use super::*;
    use crate::workload::batches;

    #[test]
    fn all_operations_run_in_even_steps_through_a_page() {
        let seen = Rc::new(RefCell::new(Vec::new()));
        let noted = Rc::clone(&seen);
        let mut workload = batches(move |count| {
            let place = black_box(&raw const count).addr();
            noted.borrow_mut().push((count, place));
            Ok(())
        });
        AtEachDepth(&mut *workload).run(20).unwrap();
        let seen = seen.borrow();
        assert_eq!(seen.iter().map(|(count, _)| count).sum::<u64>(), 20);
        let steps = Vec::from_iter(seen.windows(2).map(|pair| pair[0].1 - pair[1].1));
        assert_eq!(steps.len(), 7);
        assert!(
            steps.iter().all(|step| (480..=680).contains(step)),
            "{steps:?}"
        );
    }
}
