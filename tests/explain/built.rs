//! Patches to a kernel that the test builds. Each `make` replaces the last kernel, as a developer's does.

use crate::support::{Place, Ran, build_tiny_kernel};
use crate::{bootbench, causes, counted, explained, net_change, number, of_kind};

const TREE: &str = "linux-source-6.1";
const AS_DISTRIBUTED: &str =
    "DEBUG_KERNEL DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT UNWINDER_ORC CC_OPTIMIZE_FOR_PERFORMANCE";
const TESTS: &str = "kernel.open,kernel.pipe";

/// Two helpers get unrelated names, two are inlined, and one is called by its caller's caller.
const REARRANGED: &str = r"
    sed -i 's/\balloc_fd(/claim_slot(/' fs/file.c
    sed -i 's/\bpipe_write\b/feed_ring/' fs/pipe.c
    sed -i -E 's/^static (int may_open|const char \*path_init)\(/static __always_inline \1(/' fs/namei.c
    sed -i '/locks_remove_posix(filp, id);/d' fs/open.c
    sed -i '/^int close_fd(/,/^}/ s/return filp_close(/locks_remove_posix(file, files); &/' fs/file.c";
const PLANT: &str = "for (int turn = 0; turn < 100; turn++) barrier();";

fn patch_and_make(place: &Place, patch: &str) {
    let recipe = format!("cd {TREE}\n{patch}\nmake -j\"$(nproc)\"");
    Ran::from(place.command("sh").args(["-ec", &recipe]).output().unwrap()).expect(0);
}

#[test]
#[ignore = "slow: builds a kernel; needs flex, bison, bc and libelf-dev"]
fn rearranged_code_is_no_cause_and_a_plant_has_its_caller_and_its_line() {
    let place = Place::new();
    build_tiny_kernel(&place, AS_DISTRIBUTED);
    let count = |name: &str| {
        let run = format!("run --kernel {name}={TREE} --accel icount --tests {TESTS} --out {name}");
        bootbench(&place, &run).expect(0);
    };
    count("clean");
    patch_and_make(&place, REARRANGED);
    count("rearranged");
    // An inlined helper, which every check of permissions passes and only that of `open` enters.
    let plant = format!(
        r"sed -i -e '/^int generic_permission(/ i static __always_inline void plant(void)\n{{\n\t{PLANT}\n}}' \
            -e '/^int generic_permission(/,/^}}/ s/^\tint ret;/&\n\tif (mask \& MAY_OPEN)\n\t\tplant();/' fs/namei.c"
    );
    patch_and_make(&place, &plant);
    count("planted");

    let rows = explained(&place, "clean rearranged --tests *");
    for test in TESTS.split(',') {
        assert!(causes(&rows, test).is_empty(), "{:?}", causes(&rows, test));
    }

    let rows = explained(&place, "rearranged planted --tests *");
    assert!(causes(&rows, "kernel.pipe").is_empty(), "{rows:?}");
    let found = of_kind(&rows, "kernel.open", "cause");
    let path = ";path_openat;inode_permission;generic_permission";
    assert!(found[0]["name"].ends_with(path), "{found:?}");
    let rest = number(found.last().unwrap(), "difference");
    assert!(
        rest.abs() < 0.05 * net_change(&rows, "kernel.open", "cause"),
        "{found:?}"
    );
    let source = place.read(&format!("{TREE}/fs/namei.c"));
    let line = 1 + source
        .lines()
        .position(|line| line.contains(PLANT))
        .unwrap();
    let lines = of_kind(&rows, "kernel.open", "line");
    assert_eq!(lines[0]["name"], format!("fs/namei.c:{line}"));
    // The lines below it have other numbers now, and do what they did.
    assert!(
        number(lines[1], "difference").abs() < 15.0,
        "{:?}",
        lines[1]
    );
    let table = bootbench(&place, "explain rearranged planted")
        .expect(0)
        .stdout;
    assert!(table.contains(PLANT), "{table}");

    few_and_many_instructions_are_found(&place);
}

fn few_and_many_instructions_are_found(place: &Place) {
    let plant = |added| {
        let code = format!(r#"asm volatile(".rept {added}; incq %%r11; .endr" ::: "r11");"#);
        format!(
            "cp arch/x86/boot/bzImage ../before{added}\nsed -i '/^SYSCALL_DEFINE0(getppid)/,/^}}/ s/rcu_read_lock();/{code} &/' kernel/sys.c"
        )
    };
    patch_and_make(place, &plant(7));
    let few = format!("--kernel old=before7 --kernel new={TREE} --tests kernel.getppid");
    let first = &counted(place, "few", &few)[0];
    assert!(first["name"].ends_with("sys_getppid"), "{first:?}");
    assert_eq!(number(first, "difference").round(), 7.0);

    patch_and_make(place, &plant(3000));
    let many = format!(
        "run --kernel old=before3000 --kernel new={TREE} --tests kernel.getppid --accel tcg --profile --boots 10 --out many"
    );
    bootbench(place, &many).expect(0);
    let rows = explained(place, "many");
    assert!(rows[0]["name"].ends_with("sys_getppid"), "{:?}", rows[0]);
    assert_eq!(rows[0]["unit"], "ns/op");
    let path = causes(&rows, "kernel.getppid")[0];
    assert!(
        path.contains(";do_syscall_64;") && path.ends_with("sys_getppid"),
        "{path}"
    );
}
