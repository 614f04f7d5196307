use crate::fixtures::*;

const IMAGE: &str = "./boot/vmlinuz-6.6.6-test";
const FORMATS: [fn(&Files) -> Vec<u8>; 2] = [deb, rpm];

#[test]
fn a_package_gives_its_image_configuration_and_device_trees() {
    for pack in FORMATS {
        let package = pack(&[
            (IMAGE, bzimage()),
            ("./boot/config-6.6.6-test", config_without_serial()),
            ("./lib/modules/6.6.6-test/vmlinuz", bzimage()),
            ("./lib/modules/6.6.6-test/vmlinuz-virt.efi", b"MZ".into()),
            ("./usr/lib/linux-image-6.6.6-test/acme/a.dtb", b"a".into()),
        ]);
        let folder = Folder::with(&[("package", package)]);
        let kernel = folder.open("package");
        assert_eq!(kernel.image(), bzimage());
        assert!(kernel.check_config(true).is_err());
        assert_eq!(kernel.device_tree("a.dtb").unwrap(), b"a");
        assert_eq!(kernel.device_tree("acme/a.dtb").unwrap(), b"a");
        assert_says(
            &kernel.device_tree("b.dtb").unwrap_err().to_string(),
            "--dtb",
        );
    }
}

fn with_module(pack: fn(&Files) -> Vec<u8>, name: &str) -> Vec<u8> {
    let path = format!("./lib/modules/{RELEASE}/kernel/{name}.ko");
    let config = ("./boot/config-6.6.6-test", config_without_serial());
    pack(&[config, (&path, module(&[]))])
}

#[test]
fn a_split_package_finds_the_parts_of_its_own_build() {
    let (the_deb, the_rpm) = (
        "linux-binary-6.6.6-test_2_amd64.deb",
        "kernel-core-6.6.6-test.rpm",
    );
    let folder = Folder::with(&[
        (the_deb, deb(&[(IMAGE, bzimage())])),
        (
            "linux-modules-6.6.6-test_2_amd64.deb",
            with_module(deb, "own"),
        ),
        (
            "linux-modules-6.6.6-test_1_amd64.deb",
            with_module(deb, "other"),
        ),
        (
            "linux-modules-6.6.6-test-rt_2_amd64.deb",
            with_module(deb, "other"),
        ),
        (the_rpm, rpm(&[(IMAGE, bzimage())])),
        (
            "kernel-modules-core-6.6.6-test.rpm",
            with_module(rpm, "own"),
        ),
        (
            "kernel-debug-modules-6.6.6-test.rpm",
            with_module(rpm, "other"),
        ),
    ]);
    for package in [the_deb, the_rpm] {
        let kernel = folder.open(package);
        assert!(kernel.check_config(true).is_err());
        assert_eq!(
            kernel.modules(&["own", "other"]).unwrap().missing,
            ["other"]
        );
    }
}

#[test]
fn a_package_cut_anywhere_is_called_truncated() {
    for pack in FORMATS {
        let package = pack(&[(IMAGE, bzimage())]);
        for length in 8..package.len() - 1 {
            assert_refused(package[..length].into(), "truncated");
        }
    }
}

#[test]
fn a_package_needs_exactly_one_kernel() {
    for pack in FORMATS {
        let notes = ("./usr/share/doc/vmlinuz", bzimage());
        assert_refused(pack(&[notes]), "holds no kernel image");
        let two = [(IMAGE, bzimage()), ("./boot/vmlinuz-2", zimage())];
        assert_refused(pack(&two), "several kernels");
        assert_refused(pack(&[("./boot/vmlinux-1", elf(21))]), "PowerPC");
    }
}

#[test]
fn paths_that_lead_out_are_refused_before_and_after_the_image() {
    for pack in FORMATS {
        for path in ["../escape", "./boot/../../escape", "/tmp/escape"] {
            let mut files = [(path, b"x".to_vec()), (IMAGE, bzimage())];
            assert_refused(pack(&files), "leads outside");
            files.reverse();
            assert_refused(pack(&files), "leads outside");
        }
    }
}

#[test]
fn an_image_must_match_the_checksum_in_its_deb() {
    let sums = format!("{:032}  boot/vmlinuz-6.6.6-test\n", 0);
    let package = deb_with_control(&[("./md5sums", sums.into())], &[(IMAGE, bzimage())]);
    assert_refused(package, "does not match its checksum");
}

#[test]
fn an_image_that_was_signed_again_finds_its_modules() {
    let image = "linux-image-6.6.6-test_6.6.6-2.2+1_amd64.deb";
    let folder = Folder::with(&[
        (image, deb(&[(IMAGE, bzimage())])),
        (
            "linux-modules-6.6.6-test_6.6.6-2.2_amd64.deb",
            with_module(deb, "own"),
        ),
        (
            "linux-modules-6.6.6-test_6.6.6-2.1_amd64.deb",
            with_module(deb, "other"),
        ),
    ]);
    let modules = folder.open(image).modules(&["own", "other"]).unwrap();
    assert_eq!(modules.missing, ["other"]);
}
