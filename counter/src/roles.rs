//! The kernel's functions that bear on what an access to memory means, by their names from Linux 4.9
//! to 7.2. The plugin is compiled with this module, which therefore uses only its others.

use super::landmarks::Landmark;

/// All lists are without leading `_`. These begin the names of functions that hand out memory.
const ALLOCATING: [&str; 26] = [
    "alloc_frozen_pages",
    "alloc_large_system_hash",
    "alloc_pages",
    "alloc_percpu",
    "folio_alloc",
    "get_free_pages",
    "get_zeroed_page",
    "kmalloc",
    "kmem_cache_alloc",
    "kmem_cache_prefill",
    "kmem_cache_refill",
    "kmemdup",
    "krealloc",
    "kstrdup",
    "kstrndup",
    "kvmalloc",
    "memblock_alloc",
    "mempool_alloc",
    "page_frag_alloc",
    "pcpu_alloc",
    "percpu_counter_init",
    "slob_alloc",
    "vma_alloc_folio",
    "vma_alloc_zeroed",
    "vmalloc",
    "vzalloc",
];
const FREEING: [&str; 12] = [
    "free_frozen_page",
    "free_hot_cold_page",
    "free_pages_ok",
    "free_pcppages_bulk",
    "free_percpu",
    "free_unref_",
    "kfree_call_rcu",
    "kfree_rcu",
    "kmem_cache_free",
    "kmem_cache_return_sheaf",
    "kvfree",
    "slab_free",
];
const WHOLE_FREEING: [&str; 2] = ["free_pages", "kfree"];
const LOCKS: [&str; 25] = [
    "atomic_dec_and_lock",
    "do_raw_",
    "down_",
    "downgrade_write",
    "folio_lock",
    "folio_unlock",
    "lockref_",
    "mutex_",
    "native_queued_spin_",
    "osq_",
    "percpu_down_",
    "percpu_up_",
    "pv_queued_spin_",
    "queued_",
    "raw_callee_save___",
    "raw_read_",
    "raw_spin_",
    "raw_write_",
    "refcount_dec_and_lock",
    "rt_mutex_",
    "rt_spin_",
    "rwsem_",
    "unlock_page",
    "up_read",
    "up_write",
];
const WHOLE_LOCKS: [&str; 2] = ["down", "up"];
const COUNTERS: [&str; 2] = ["page_counter_", "percpu_counter_"];
/// They change a value or a list on their caller's behalf.
const HELPERS: [&str; 7] = [
    "atomic",
    "list_add_valid",
    "list_del_entry_valid",
    "ll_sc_",
    "llist_",
    "lse_",
    "refcount_",
];
/// Work that comes with the passing of time, and falls into a draw or not by luck.
const UNASKED: [&str; 14] = [
    "do_idle",
    "el0_irq",
    "el0t_64_irq",
    "el1_irq",
    "el1h_64_irq",
    "rcu_core",
    "rcu_gp_kthread",
    "rcu_process_callbacks",
    "read_hpet",
    "run_ksoftirqd",
    "run_rebalance_domains",
    "run_timer_softirq",
    "sched_balance_softirq",
    "vmstat_update",
];
const CROSS_CALLS: [&str; 2] = [
    "flush_smp_call_function_queue",
    "generic_smp_call_function_single_interrupt",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Allocating,
    Freeing,
    Lock,
    /// It changes a counter that all CPUs have in common.
    Counter,
    Helper,
    /// An interrupt, or other work that no operation asked for.
    Unasked,
    /// It does what the other CPU asked for, such as flushing the TLB.
    CrossCall,
}

impl Role {
    pub fn of(function: &str) -> Option<Self> {
        let name = function.trim_start_matches('_');
        let begins = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        Some(match name {
            _ if begins(&ALLOCATING) => Self::Allocating,
            _ if begins(&FREEING) || WHOLE_FREEING.contains(&name) => Self::Freeing,
            _ if begins(&LOCKS) || WHOLE_LOCKS.contains(&name) => Self::Lock,
            _ if begins(&COUNTERS) => Self::Counter,
            _ if begins(&HELPERS) => Self::Helper,
            _ if CROSS_CALLS.contains(&name) => Self::CrossCall,
            _ if UNASKED.contains(&name) => Self::Unasked,
            _ if Landmark::of(function, 0) == Landmark::Interrupt => Self::Unasked,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_only_sounds_like_an_allocator_or_a_lock_has_no_role() {
        for (function, role) in [
            ("__kmalloc_cache_noprof", Some(Role::Allocating)),
            ("kfree", Some(Role::Freeing)),
            ("_raw_spin_lock_irqsave", Some(Role::Lock)),
            ("percpu_counter_add_batch", Some(Role::Counter)),
            ("asm_sysvec_apic_timer_interrupt", Some(Role::Unasked)),
            ("kfree_skb_reason", None),
            ("free_pages_and_swap_cache", None),
            ("update_curr", None),
            ("vectors", None),
        ] {
            assert_eq!(Role::of(function), role, "{function}");
        }
    }
}
