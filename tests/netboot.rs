//! Netboot folders, served by QEMU's own TFTP server on a network with no way out.

mod support;

use std::time::Duration;

use support::{Place, Ran, kernel};

fn netboot(place: &Place, variants: &[&str]) -> Ran {
    let options = [
        "netboot",
        "--kernel",
        &kernel(),
        "--tests",
        "kernel.getppid",
        "--time",
        "20ms",
    ];
    place.bootbench(&[&options[..], &["--out", "tftp", "--variant"], variants].concat())
}

/// Boots `file`, and checks that it measured `variant` and found the state that its name says.
fn boot(file: &str, variant: &str) {
    let place = Place::new();
    netboot(
        &place,
        &[
            "off:nopti",
            "on:pti=on",
            "--expect",
            "off:pti=off",
            "on:pti=on",
        ],
    )
    .expect(0);
    let network = format!("user,id=lab,restrict=on,tftp=tftp,bootfile={file}");
    let card = "virtio-net-pci,netdev=lab,bootindex=0";
    place.qemu(
        &["-netdev", &network, "-device", card],
        Duration::from_secs(600),
    );
    let rows = place
        .bootbench(&["collect", "serial.log", "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!([&rows[0]["variant"], &rows[0]["status"]], [variant, "ok"]);
}

#[test]
fn ipxe_boots_the_variant_that_the_controller_picks() {
    boot("2-on.ipxe", "on");
}

#[test]
#[ignore = "slow: waits for the menu"]
fn the_ipxe_menu_boots_the_baseline() {
    boot("boot.ipxe", "off");
}

#[test]
#[ignore = "slow: waits for the prompt"]
fn pxelinux_boots_the_baseline() {
    boot("pxelinux.0", "off");
}

#[test]
fn only_our_own_folder_is_replaced() {
    let place = Place::new();
    netboot(&place, &["old:a && b"])
        .expect(2)
        .saying("iPXE would change");
    netboot(&place, &["old:"]).expect(0);
    netboot(&place, &["new:"]).expect(0);
    assert!(place.path("tftp/1-new.ipxe").exists() && !place.path("tftp/1-old.ipxe").exists());
    place.write("tftp/boot.ipxe", "#!ipxe\nshell\n");
    netboot(&place, &["old:"])
        .expect(2)
        .saying("holds other files");
}
