//! The few calls of QEMU's plugin interface that the plugin needs, declared from QEMU's manual. They
//! serve its versions 1 (QEMU 6.0) to 7 (QEMU 11.1). The plugin is compiled with this module.
#![allow(unsafe_code, non_upper_case_globals)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

pub type Id = u64;
pub type Handle = *mut c_void;
/// Gets the CPU's number, the access, and its virtual address.
pub type OnAccess = extern "C" fn(c_uint, Access, u64, Handle);

const NO_REGISTERS: c_int = 0;
const LOADS_AND_STORES: c_int = 3;
/// From this version on, an instruction's bytes are copied out, not pointed to.
const COPIES_BYTES: c_int = 3;
/// From this version on, a callback gets data of the plugin's choice last, and not the plugin's id first.
const PASSES_DATA: c_int = 7;

unsafe extern "C" {
    /// Before `PASSES_DATA` this and the next ignore `data`.
    fn qemu_plugin_reset(id: Id, done: extern "C" fn(), data: Handle);
    fn qemu_plugin_register_vcpu_tb_trans_cb(id: Id, callback: *const (), data: Handle);
    fn qemu_plugin_tb_vaddr(block: Handle) -> u64;
    fn qemu_plugin_tb_n_insns(block: Handle) -> usize;
    fn qemu_plugin_tb_get_insn(block: Handle, index: usize) -> Handle;
    fn qemu_plugin_insn_vaddr(instruction: Handle) -> u64;
    fn qemu_plugin_insn_haddr(instruction: Handle) -> *const u8;
    fn qemu_plugin_insn_size(instruction: Handle) -> usize;
    /// Before `COPIES_BYTES` it ignores the last two arguments; afterwards it returns a length.
    fn qemu_plugin_insn_data(instruction: Handle, into: *mut u8, room: usize) -> *const u8;
    fn qemu_plugin_mem_is_store(access: u32) -> bool;
    fn qemu_plugin_mem_size_shift(access: u32) -> c_uint;
    fn qemu_plugin_get_hwaddr(access: u32, address: u64) -> Handle;
    fn qemu_plugin_hwaddr_is_io(place: Handle) -> bool;
    fn qemu_plugin_hwaddr_phys_addr(place: Handle) -> u64;
    fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: Handle,
        callback: *const (),
        registers: c_int,
        data: *const (),
    );
    fn qemu_plugin_register_vcpu_insn_exec_cb(
        instruction: Handle,
        callback: *const (),
        registers: c_int,
        data: *const (),
    );
    fn qemu_plugin_register_vcpu_mem_cb(
        instruction: Handle,
        callback: OnAccess,
        registers: c_int,
        accesses: c_int,
        data: Handle,
    );
}

#[unsafe(no_mangle)]
pub static qemu_plugin_version: AtomicI32 = AtomicI32::new(1);

/// QEMU checks the version before it hands over the arguments, and no one number suits all its
/// releases. So the number is taken from QEMU's command line, as soon as the plugin is loaded.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn declare_version() {
        let cmdline = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        let cmdline = String::from_utf8_lossy(&cmdline);
        let mut words = cmdline.rsplit([',', '\0']);
        let version = words.find_map(|word| word.strip_prefix("interface=")?.parse().ok());
        qemu_plugin_version.store(version.unwrap_or(1), Relaxed);
    }
    declare_version
};

/// The start of what QEMU says about itself.
#[repr(C)]
pub struct Info {
    target: *const c_char,
    oldest_version: c_int,
    version: c_int,
}

/// The QEMU that has loaded the plugin.
#[derive(Clone, Copy)]
pub struct Qemu {
    id: Id,
    version: c_int,
}

impl Qemu {
    /// With the name of the emulated architecture, and the plugin's arguments.
    ///
    /// # Safety
    /// All are the arguments of a call of `qemu_plugin_install` that has not yet returned.
    pub unsafe fn installing(
        id: Id,
        info: &Info,
        count: c_int,
        arguments: *const *const c_char,
    ) -> (Self, String, Vec<String>) {
        // SAFETY: the caller's promise. There are `count` arguments, and all texts are C strings.
        unsafe {
            let text = |start| CStr::from_ptr(start).to_string_lossy().into_owned();
            let each = (0..count.unsigned_abs() as usize).map(|index| text(*arguments.add(index)));
            let version = info.version;
            (Self { id, version }, text(info.target), each.collect())
        }
    }

    /// One of the two is called for each block that QEMU translates, whichever suits its version.
    pub fn watch_translations(
        self,
        with_id: extern "C" fn(Id, Translation),
        with_data: extern "C" fn(Translation, Handle),
    ) {
        let callback = match self.version < PASSES_DATA {
            true => with_id as *const (),
            false => with_data as *const (),
        };
        // SAFETY: the id is the one that QEMU gave, and the callback has this version's signature.
        unsafe { qemu_plugin_register_vcpu_tb_trans_cb(self.id, callback, ptr::null_mut()) }
    }

    /// Drops all translated code and all callbacks, once the running callback has returned.
    pub fn reset(self, done: extern "C" fn()) {
        // SAFETY: the id is the one that QEMU gave.
        unsafe { qemu_plugin_reset(self.id, done, ptr::null_mut()) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub address: u64,
    size: usize,
    bytes: [u8; 16],
}

impl Instruction {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.size]
    }
}

/// A block of code, as QEMU hands it to a callback. It holds only until that returns.
#[repr(transparent)]
pub struct Translation<'a>(Handle, PhantomData<&'a ()>);

/// The place of one instruction in a `Translation`.
#[derive(Clone, Copy)]
pub struct Site<'a>(Handle, PhantomData<&'a ()>);

impl<'a> Translation<'a> {
    pub fn address(&self) -> u64 {
        // SAFETY: the handle is QEMU's, and still holds.
        unsafe { qemu_plugin_tb_vaddr(self.0) }
    }

    pub fn instructions(&self, qemu: Qemu) -> Vec<(Site<'a>, Instruction)> {
        // SAFETY: as above. Both ways to get the bytes stay within `size`.
        unsafe {
            let read = |index| {
                let handle = qemu_plugin_tb_get_insn(self.0, index);
                let mut bytes = [0; 16];
                let size = qemu_plugin_insn_size(handle).min(bytes.len());
                let found = qemu_plugin_insn_data(handle, bytes.as_mut_ptr(), size);
                if qemu.version < COPIES_BYTES && size > 0 {
                    found.copy_to(bytes.as_mut_ptr(), size);
                }
                let address = qemu_plugin_insn_vaddr(handle);
                let instruction = Instruction {
                    address,
                    size,
                    bytes,
                };
                (Site(handle, PhantomData), instruction)
            };
            (0..qemu_plugin_tb_n_insns(self.0)).map(read).collect()
        }
    }

    /// Has QEMU call back each time that the block begins.
    pub fn call_before<T>(&self, callback: extern "C" fn(c_uint, &T), data: &'static T) {
        let (callback, data) = (callback as *const (), ptr::from_ref(data).cast());
        // SAFETY: as above, and the callback takes this very data.
        unsafe { qemu_plugin_register_vcpu_tb_exec_cb(self.0, callback, NO_REGISTERS, data) }
    }
}

impl Site<'_> {
    /// Where the instruction lies in QEMU's own memory.
    pub fn host_address(self) -> u64 {
        // SAFETY: the handle holds as long as its block's.
        unsafe { qemu_plugin_insn_haddr(self.0) }.addr() as u64
    }

    /// Has QEMU call back each time that the instruction begins.
    pub fn call_before<T>(self, callback: extern "C" fn(c_uint, &T), data: &'static T) {
        let (callback, data) = (callback as *const (), ptr::from_ref(data).cast());
        // SAFETY: as above, and the callback takes this very data.
        unsafe { qemu_plugin_register_vcpu_insn_exec_cb(self.0, callback, NO_REGISTERS, data) }
    }

    /// Has QEMU call back after each of its loads and stores.
    pub fn call_on_access(self, callback: OnAccess) {
        let (all, none) = (LOADS_AND_STORES, ptr::null_mut());
        // SAFETY: as above.
        unsafe { qemu_plugin_register_vcpu_mem_cb(self.0, callback, NO_REGISTERS, all, none) }
    }
}

/// A load or a store, as QEMU hands it to a callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Access<'a>(u32, PhantomData<&'a ()>);

impl Access<'_> {
    pub fn is_store(self) -> bool {
        // SAFETY: it only decodes the number that QEMU gave.
        unsafe { qemu_plugin_mem_is_store(self.0) }
    }

    pub fn bytes(self) -> u64 {
        // SAFETY: as above.
        1 << unsafe { qemu_plugin_mem_size_shift(self.0) }
    }

    /// Not a device's register. `address` is the virtual one that came with it.
    pub fn is_memory(self, address: u64) -> bool {
        // SAFETY: the access's callback is running, so QEMU's TLB still has the address.
        unsafe {
            let place = qemu_plugin_get_hwaddr(self.0, address);
            place.is_null() || !qemu_plugin_hwaddr_is_io(place)
        }
    }

    /// `address` is the virtual one that came with it.
    pub fn physical_address(self, address: u64) -> Option<u64> {
        // SAFETY: the access's callback is running, so QEMU's TLB still has the address.
        unsafe {
            let place = qemu_plugin_get_hwaddr(self.0, address);
            (!place.is_null()).then(|| qemu_plugin_hwaddr_phys_addr(place))
        }
    }
}
