//! The functions of an x86-64 kernel whose instructions say more of its spelling than of its work.
//! QEMU's plugin is compiled with this module, which therefore uses no other.

/// Those of `arch/x86/lib` that only copy or fill, from Linux 4.4 to 7.2, without leading `_`.
const COPY_ROUTINES: [&str; 23] = [
    "clear_page",
    "clear_page_erms",
    "clear_page_orig",
    "clear_page_rep",
    "clear_pages_unrolled",
    "clear_user_erms",
    "clear_user_original",
    "clear_user_rep_good",
    "copy_page",
    "copy_page_regs",
    "copy_user_enhanced_fast_string",
    "copy_user_generic_string",
    "copy_user_generic_unrolled",
    "copy_user_short_string",
    "memcpy",
    "memcpy_erms",
    "memcpy_orig",
    "memmove",
    "memset",
    "memset_erms",
    "memset_orig",
    "rep_movs_alternative",
    "rep_stos_alternative",
];
const THUNK_PREFIXES: [&str; 2] = ["its_return_thunk", "x86_indirect_its_thunk_"];

pub fn is_copy_routine(function: &str) -> bool {
    COPY_ROUTINES.contains(&function.trim_start_matches('_'))
}

/// Whether it is a thunk that a branch takes only because of where the linker put the branch.
pub fn is_placement_thunk(function: &str) -> bool {
    let name = function.trim_start_matches('_');
    THUNK_PREFIXES.iter().any(|start| name.starts_with(start))
}
