//! What `--kernel` takes and refuses, with real packages and packages made by the usual tools.
//! `image/tests` covers the formats one by one.
#![cfg(test)]

mod support;

use std::fs;

use bootbench_image::Kernel;
use support::{BRIEFLY, Place, Ran, fetch_kernel, kernel};

/// Packs the place's folder `root` as `made.deb`.
fn pack(place: &Place, tar_options: &str) {
    let recipe = format!(
        "echo 2.0 >debian-binary
         tar czf control.tar.gz -T /dev/null
         tar cf data.tar -C root {tar_options} .
         ar rc made.deb debian-binary control.tar.gz data.tar"
    );
    Ran::from(place.command("sh").args(["-ec", &recipe]).output().unwrap()).expect(0);
}

fn place_with(files: &[(&str, &[u8])]) -> Place {
    let place = Place::new();
    for (name, bytes) in files {
        fs::create_dir_all(place.path(name).parent().unwrap()).unwrap();
        place.write(name, bytes);
    }
    place
}

#[track_caller]
fn assert_refused(place: &Place, kernel: &str, words: &str) {
    let run = [&["run", "--kernel", kernel, "--out", "out"], &BRIEFLY[..]].concat();
    place.bootbench(&run).expect(2).saying(words);
    assert!(!place.path("out").exists());
}

#[test]
fn a_package_and_its_unpacked_image_are_the_same_kernel() {
    let open = |options| Kernel::open(fetch_kernel(options).as_ref()).unwrap();
    let (package, image) = (
        open(&["--series", "6.12", "--deb"]),
        open(&["--series", "6.12"]),
    );
    assert_eq!(package.hash(), image.hash());
    assert!(package.release().unwrap().starts_with("6.12."));
    package.check_config(true).unwrap();

    let modules = image.modules(&["ext4", "virtio_pci"]).unwrap();
    let position = |name| {
        modules
            .files
            .iter()
            .position(|file| file.name == name)
            .unwrap()
    };
    assert!(position("jbd2") < position("ext4"));
    assert!(position("crc32c_generic") < position("ext4"));
    assert!(
        modules
            .files
            .iter()
            .all(|file| file.bytes.starts_with(b"\x7fELF"))
    );
    assert_eq!(modules.missing, [""; 0]);
}

#[test]
fn a_truncated_package_is_refused_even_if_the_image_is_whole() {
    let package = fs::read(fetch_kernel(&["--series", "6.1", "--deb"])).unwrap();
    let place = place_with(&[("cut.deb", &package[..package.len() / 2])]);
    assert_refused(&place, "cut.deb", "truncated");
}

#[test]
fn a_package_without_a_kernel_is_refused() {
    let place = place_with(&[("root/usr/share/doc/README", b"text")]);
    pack(&place, "");
    assert_refused(&place, "made.deb", "holds no kernel image");
}

#[test]
fn a_package_with_a_path_that_leads_out_is_refused() {
    let image = fs::read(kernel()).unwrap();
    let place = place_with(&[("root/boot/vmlinuz-1", &image), ("root/escape", b"text")]);
    pack(
        &place,
        "--sort=name --absolute-names --transform=s,escape,../escape,",
    );
    assert_refused(&place, "made.deb", "leads outside");
    assert!(!place.path("escape").exists());
}

#[test]
fn a_kernel_of_another_architecture_is_refused() {
    let header = [&[0; 0x30][..], b"RISCV\0\0\0RSC\x05\0\0\0\0"].concat();
    let place = place_with(&[("root/boot/vmlinux-1", &header)]);
    pack(&place, "");
    assert_refused(&place, "made.deb", "RISC-V is not supported");
}

#[test]
fn a_tree_without_a_serial_driver_is_refused_before_the_boot() {
    let config = fs::read_to_string(kernel().replace("/vmlinuz-", "/config-")).unwrap();
    let config = config.replace("CONFIG_SERIAL_8250=y", "# CONFIG_SERIAL_8250 is not set");
    let place = place_with(&[
        ("tree/arch/x86/boot/bzImage", &fs::read(kernel()).unwrap()),
        ("tree/.config", config.as_bytes()),
    ]);
    assert_refused(&place, "tree", "CONFIG_SERIAL_8250=y (serial console)");
}
