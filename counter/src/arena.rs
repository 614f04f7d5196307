//! Memory for the data of callbacks. QEMU keeps its addresses, so it is never freed. Code that was
//! translated together runs together, so its data lie side by side, and mostly in the host's caches.
//! The plugin is compiled with this module.

use std::mem::{MaybeUninit, take};

const CHUNK: usize = 4096;

pub struct Arena<T: 'static>(&'static mut [MaybeUninit<T>]);

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(&mut [])
    }
}

impl<T> Arena<T> {
    pub fn keep(&mut self, value: T) -> &'static T {
        if self.0.is_empty() {
            self.0 = Box::leak(Box::new_uninit_slice(CHUNK));
        }
        let (first, rest) = take(&mut self.0).split_at_mut(1);
        self.0 = rest;
        first[0].write(value)
    }
}
