use bootbench_image::Kernel;

use crate::fixtures::*;

const LINUX_PE_MAGIC: &[u8] = b"\xcd\x23\x82\x81";

fn open(file: Vec<u8>) -> Kernel {
    Folder::with(&[("file", file)]).open("file")
}

fn zboot(payload: &[u8]) -> Vec<u8> {
    let mut header = vec![0; 64];
    put(&mut header, 0, b"MZ\0\0zimg\x40");
    put(&mut header, 12, &size(payload).to_le_bytes());
    put(&mut header, 0x38, LINUX_PE_MAGIC);
    [&header, payload].concat()
}

fn uimage(payload: &[u8]) -> Vec<u8> {
    let mut header = vec![0; 64];
    put(&mut header, 0, b"\x27\x05\x19\x56");
    put(&mut header, 12, &size(payload).to_be_bytes());
    [&header, payload].concat()
}

fn unified(payload: &[u8]) -> Vec<u8> {
    let mut header = vec![0; 128];
    put(&mut header, 0, b"MZ");
    put(&mut header, 0x3c, b"\x40\0\0\0PE\0\0\0\0\x01");
    put(&mut header, 88, b".linux");
    for (at, value) in [(96, size(payload)), (104, size(payload) + 7), (108, 128)] {
        put(&mut header, at, &value.to_le_bytes());
    }
    [&header, payload, &[0; 7]].concat()
}

/// A signed EFI program with `payload` as its kernel, and these empty sections beside that.
fn signed_wrapper(payload: &[u8], sections: &[&str]) -> Vec<u8> {
    const OPTIONAL_HEADER: usize = 88;
    const SECTIONS: usize = OPTIONAL_HEADER + 240;
    let mut header = vec![0; 1024];
    put(&mut header, 0, b"MZ");
    put(&mut header, 0x3c, b"\x40\0\0\0PE");
    (header[70], header[84]) = (u8::try_from(1 + sections.len()).unwrap(), 240);
    // The number of data directories, and the size of the certificates'.
    (header[OPTIONAL_HEADER + 108], header[OPTIONAL_HEADER + 148]) = (16, 8);
    for (index, name) in [".linux"].iter().chain(sections).enumerate() {
        put(&mut header, SECTIONS + 40 * index, name.as_bytes());
    }
    for (at, value) in [(8, size(payload)), (16, size(payload)), (20, 1024)] {
        put(&mut header, SECTIONS + at, &value.to_le_bytes());
    }
    [&header, payload, b"signed.."].concat()
}

#[test]
fn firmware_gets_stubble_with_its_signature_but_no_unified_image() {
    let (image, trees) = (arm64_image(), [".hwids", ".dtbauto", ".dtbauto"]);
    let stubble = signed_wrapper(&zboot(&gzip(&image)), &trees);
    for file in [stubble.clone(), gzip(&stubble)] {
        let kernel = open(file);
        assert_eq!(kernel.image(), image);
        assert_eq!(kernel.efi_program(), Some(&stubble[..]));
        assert!(kernel.is_signed());
    }
    for own in [".initrd", ".cmdline"] {
        let kernel = open(signed_wrapper(&image, &[".dtbauto", own]));
        assert_eq!(kernel.image(), image);
        assert_eq!((kernel.efi_program(), kernel.is_signed()), (None, false));
    }
}

#[test]
fn architecture_release_and_limit_come_from_the_image() {
    for (image, arch, limit) in [
        (bzimage(), "x86_64", 4095),
        (arm64_image(), "aarch64", 2047),
        (zimage(), "armv7", 1023),
    ] {
        let kernel = open(image);
        assert_eq!(kernel.arch().processor.name(), arch);
        assert_eq!(kernel.release(), Some(RELEASE));
        assert_eq!(kernel.cmdline_limit(), limit);
    }
}

#[test]
fn wrappers_come_off() {
    let image = arm64_image();
    for wrapped in [
        gzip(&image),
        zboot(&gzip(&image)),
        zboot(&[zstd(&image), size(&image).to_le_bytes().into()].concat()),
        uimage(&gzip(&image)),
        unified(&zboot(&gzip(&image))),
    ] {
        assert_eq!(open(wrapped).image(), image);
    }
}

#[test]
fn other_architectures_are_named() {
    let mut i386 = bzimage();
    i386[0x236] = 0;
    assert_refused(i386, "architecture 32-bit x86 is not supported");
    let riscv = [vec![0; 0x38], b"RSC\x05".into()].concat();
    assert_refused(zboot(&gzip(&riscv)), "architecture RISC-V");
    let loongarch = [&[0; 0x38], LINUX_PE_MAGIC].concat();
    assert_refused(zboot(&gzip(&loongarch)), "architecture LoongArch");
    assert_refused(elf(21), "architecture PowerPC");
    let mut big_endian = arm64_image();
    big_endian[0x18] = 1;
    assert_refused(big_endian, "big-endian aarch64");
}

#[test]
fn an_image_from_before_3_8_is_judged_by_its_payload() {
    let old = |machine| {
        let mut image = bzimage_around(&elf(machine));
        (image[0x206], image[0x236]) = (0x0a, 0);
        image
    };
    assert_eq!(open(old(62)).arch().processor.name(), "x86_64");
    assert_refused(old(3), "32-bit x86");
}

#[test]
fn what_is_no_kernel_is_refused_with_advice() {
    assert_refused(Vec::new(), "not a kernel; give a kernel image");
    assert_refused(gzip(b"an initramfs"), "not a kernel");
    assert_refused(elf(62), "arch/x86/boot/bzImage");
    assert_refused(zboot(b"\x89LZO"), "compressed with LZO");
    assert_refused(bzimage()[..1025].into(), "truncated");
    assert_refused(zimage()[..0x44].into(), "truncated");
    let folder = Folder::with(&[("Makefile", Vec::new())]);
    assert_says(&folder.refusal(""), "build the tree first");
    assert_says(&folder.refusal("absent"), "No such file");
}

#[test]
fn no_damage_causes_a_panic() {
    let files = [("./boot/vmlinuz-1", bzimage())];
    let wrapped = unified(&zboot(&uimage(&arm64_image())));
    let mut random = fastrand::Rng::with_seed(7);
    let folder = Folder::with(&[]);
    let (mut opened, mut refused) = (0, 0);
    for sound in [bzimage(), zimage(), wrapped, deb(&files), rpm(&files)] {
        for _ in 0..1000 {
            let mut file = sound.clone();
            for _ in 0..random.usize(1..6) {
                file[random.usize(..sound.len())] = [0, 0xff, random.u8(..)][random.usize(..3)];
            }
            file.truncate(random.usize(..sound.len() * 4));
            std::fs::write(folder.path("file"), file).unwrap();
            match Kernel::open(&folder.path("file")).and_then(|kernel| kernel.check_config(true)) {
                Ok(()) => opened += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(opened > 100 && refused > 100, "{opened} and {refused}");
}

#[test]
fn the_configuration_is_found_beside_the_image_in_the_tree_and_in_the_image() {
    let config = config_without_serial;
    let embedded = [elf(62), b"IKCFG_ST".into(), gzip(&config())].concat();
    let folder = Folder::with(&[
        ("a/boot/vmlinuz-6.6.6-test", bzimage()),
        ("a/boot/config-6.6.6-test", config()),
        ("b/arch/x86/boot/bzImage", bzimage()),
        ("b/.config", config()),
        ("c/usr/lib/modules/6.6.6-test/vmlinuz", bzimage()),
        ("c/usr/lib/modules/6.6.6-test/config", config()),
        ("embedded", bzimage_around(&embedded)),
    ]);
    let (in_boot, in_tree) = ("a/boot/vmlinuz-6.6.6-test", "b/arch/x86/boot/bzImage");
    for path in [in_boot, "a", in_tree, "b", "c", "embedded"] {
        let kernel = folder.open(path);
        let refusal = kernel.check_config(true).unwrap_err().to_string();
        assert_says(&refusal, "lacks CONFIG_SERIAL_8250=y (serial console);");
        kernel.check_config(false).unwrap();
    }
}

#[test]
fn a_configuration_that_cannot_be_read_refuses_nothing() {
    let folder = Folder::with(&[
        ("vmlinuz-6.6.6-test", bzimage()),
        ("config-6.6.6-test", b"not a configuration".into()),
        ("config-5.5.5-other", config_without_serial()),
    ]);
    folder
        .open("vmlinuz-6.6.6-test")
        .check_config(true)
        .unwrap();
}

#[test]
fn lz4_ends_with_its_short_block_whatever_follows() {
    let image = [arm64_image(), vec![7; 8 << 20]].concat();
    let mut file = b"\x02\x21\x4c\x18".to_vec();
    for block in image.chunks(8 << 20).map(lz4_flex::compress) {
        file.extend(size(&block).to_le_bytes().iter().chain(&block));
    }
    assert_refused(file[..file.len() - 1].into(), "truncated");
    file.extend(size(&image).to_le_bytes());
    assert!(open(file).image() == image);
}
