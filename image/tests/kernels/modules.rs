use bootbench_image::Modules;

use crate::fixtures::*;

fn tree() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        (
            "modules.builtin",
            b"kernel/drivers/virtio/virtio-pci.ko\n".into(),
        ),
        ("fs/ext4.ko.gz", gzip(&module(&["depends=jbd2,crc-16"]))),
        (
            "fs/jbd2.ko.zst",
            zstd(&module(&[
                "depends=crc-16",
                "softdep=pre: crc32c post: late",
            ])),
        ),
        ("net/crc-16.ko", module(&["depends="])),
        ("crypto/crc32c_generic.ko", module(&[])),
        ("late.ko", module(&[])),
        ("lonely.ko", module(&["depends=lonely,gone"])),
        ("stale.ko", module(&["vermagic=5.5.5 SMP"])),
        ("broken.ko.gz", gzip(&module(&[]))[..30].into()),
    ]
}

/// The same modules as a built tree, a `.deb` and an `.rpm`.
fn every_source() -> (Folder, [&'static str; 3]) {
    let mut files = tree();
    files.push(("boot/vmlinuz", bzimage()));
    let packages = [("deb", deb(&files)), ("rpm", rpm(&files))];
    files.pop();
    files.push(("arch/x86/boot/bzImage", bzimage()));
    files.extend(packages);
    (Folder::with(&files), ["", "deb", "rpm"])
}

fn names(modules: &Modules) -> Vec<&str> {
    modules
        .files
        .iter()
        .map(|file| file.name.as_str())
        .collect()
}

#[test]
fn modules_come_unpacked_and_after_what_they_need() {
    let (folder, sources) = every_source();
    for source in sources {
        let asked = ["ext4", "jbd2", "virtio_pci", "nvme", "lonely"];
        let modules = folder.open(source).modules(&asked).unwrap();
        assert_eq!(
            names(&modules),
            ["crc_16", "crc32c_generic", "jbd2", "ext4", "lonely"]
        );
        assert!(
            modules
                .files
                .iter()
                .all(|file| file.bytes.starts_with(b"\x7fELF"))
        );
        assert_eq!(modules.missing, ["nvme", "gone"]);
    }
}

#[test]
fn stale_and_damaged_modules_are_refused() {
    let (folder, sources) = every_source();
    for source in sources {
        let refusal = |name| {
            folder
                .open(source)
                .modules(&[name])
                .unwrap_err()
                .to_string()
        };
        assert_says(&refusal("stale"), "built for 5.5.5, not 6.6.6-test");
        assert_says(&refusal("broken"), "module broken is unusable");
    }
}

#[test]
fn a_bare_image_finds_its_modules_and_asks_its_configuration_for_the_rest() {
    let folder = Folder::with(&[
        ("boot/vmlinuz-6.6.6-test", bzimage()),
        ("boot/config-6.6.6-test", b"CONFIG_EXT4_FS=y\n".into()),
        ("usr/lib/modules/6.6.6-test/kernel/nvme.ko", module(&[])),
    ]);
    let kernel = folder.open("boot/vmlinuz-6.6.6-test");
    let modules = kernel.modules(&["nvme", "ext4"]).unwrap();
    assert_eq!(names(&modules), ["nvme"]);
    assert_eq!(modules.missing, [""; 0]);
}
