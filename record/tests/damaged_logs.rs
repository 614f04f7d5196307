//! Real serial logs, damaged in every way that a console, a cable or a terminal program can.
#![allow(clippy::unwrap_used)]

use bootbench_record::boot::Boot;
use bootbench_record::serial::scan;
use fastrand::Rng;

/// Two boots of `quick`, with and without PTI, each with its firmware's and kernel's messages.
const LOG: &[u8] = include_bytes!("fixtures/two-boots.log");

type Fault = fn(&mut Vec<u8>, &mut Rng);

const FAULTS: [Fault; 7] = [
    |log, rng| drop(log.drain(stretch(log.len(), rng, 1))),
    |log, rng| drop(log.drain(stretch(log.len(), rng, 300))),
    |log, rng| {
        let at = rng.usize(..log.len());
        log[at] = rng.u8(..);
    },
    |log, rng| {
        let at = rng.usize(..log.len());
        log[at] ^= 1 << rng.u8(..8);
    },
    |log, rng| {
        let noise: Vec<u8> = (0..rng.usize(1..40)).map(|_| rng.u8(..)).collect();
        insert(log, rng.usize(..log.len()), &noise);
    },
    |log, rng| insert(log, rng.usize(..log.len()), KERNEL_MESSAGE),
    |log, rng| {
        let repeated = log[stretch(log.len(), rng, 2000)].to_vec();
        insert(log, rng.usize(..log.len()), &repeated);
    },
];

const KERNEL_MESSAGE: &[u8] = b"[    2.240311] clocksource: Switched to tsc; mask: 0xffffffff\r\n";

fn stretch(length: usize, rng: &mut Rng, longest: usize) -> std::ops::Range<usize> {
    let start = rng.usize(..length);
    start..length.min(start + rng.usize(1..=longest))
}

fn insert(log: &mut Vec<u8>, at: usize, bytes: &[u8]) {
    log.splice(at..at, bytes.iter().copied());
}

fn clean() -> Vec<Boot> {
    let boots = scan(LOG).unwrap();
    assert!(
        boots.len() == 2
            && boots
                .iter()
                .all(|boot| boot.measurements().len() == 14 && boot.failure().is_none())
    );
    boots
}

/// Asserts that whatever was read is right and that whatever was not is reported. Returns whether
/// everything was read.
fn is_whole(log: &[u8], clean: &[Boot]) -> bool {
    let boots = scan(log).unwrap();
    for boot in &boots {
        let original = clean
            .iter()
            .find(|original| original.id == boot.id)
            .unwrap();
        for (number, record) in &boot.records {
            assert_eq!(record, &original.records[number]);
        }
        assert!(
            boot.variant()
                .is_none_or(|name| Some(name) == original.variant())
        );
        let reports_loss = boot.lost_records() > 0 || boot.failure().is_some();
        assert_eq!(reports_loss, boot.records != original.records);
    }
    clean.iter().all(|original| boots.contains(original))
}

#[test]
fn a_single_fault_hardly_ever_costs_a_result() {
    let (clean, mut rng) = (clean(), Rng::with_seed(1));
    let trials = 2100;
    let whole = (FAULTS.iter().cycle().take(trials)).filter(|fault| {
        let mut log = LOG.to_vec();
        fault(&mut log, &mut rng);
        is_whole(&log, &clean)
    });
    assert!(whole.count() * 100 >= trials * 99);
}

#[test]
fn heavy_damage_loses_results_and_never_changes_one() {
    let (clean, mut rng) = (clean(), Rng::with_seed(2));
    let whole = (0..300).filter(|_| {
        let mut log = LOG.to_vec();
        for _ in 0..rng.usize(20..400) {
            FAULTS[rng.usize(..FAULTS.len())](&mut log, &mut rng);
        }
        log.truncate(rng.usize(log.len() / 2..2 * log.len()));
        is_whole(&log, &clean)
    });
    assert!(
        whole.count() < 150,
        "the damage was too light to show anything"
    );
}

#[test]
fn a_kernel_message_at_any_offset_is_mended_without_the_second_copy() {
    let text = String::from_utf8_lossy(LOG);
    let frames: Vec<&str> = text
        .lines()
        .filter(|line| line.starts_with("@bb") && line.contains(":3."))
        .collect();
    let last_part = frames
        .iter()
        .position(|line| line.matches(['+', '=']).next() == Some("="));
    let record = frames[..=last_part.unwrap()].join("\r\n");
    let expected = scan(record.as_bytes()).unwrap();
    assert_eq!(expected[0].measurements().len(), 1);
    for message in [KERNEL_MESSAGE, b"random: crng init done\r\n", b"\r\n"] {
        for at in 0..record.len() {
            let mut log = record.as_bytes().to_vec();
            insert(&mut log, at, message);
            assert_eq!(scan(&log).unwrap(), expected, "at {at}");
        }
    }
}

#[test]
fn any_way_of_saving_the_log_gives_the_same_boots() {
    let text = String::from_utf8_lossy(LOG);
    let each_line =
        |change: &dyn Fn(&str) -> String| text.lines().map(change).collect::<String>().into_bytes();
    let wrapped = |line: &str| {
        let stamped: Vec<char> = format!("[2026-01-02 03:04:05.678] {line}")
            .chars()
            .collect();
        stamped
            .chunks(80)
            .map(|piece| String::from_iter(piece) + "\n")
            .collect()
    };
    let saved = [
        each_line(&|line| format!("{line}\n")),
        each_line(&|line| format!("{line}\r")),
        each_line(&|line| format!("{line}\r\r\n\r\n")),
        each_line(&|line| format!("{line}^M\n")),
        each_line(&|line| line.into()),
        each_line(&|line| format!("{line}\n{line}\n")),
        each_line(&|line| format!("2026-01-02T03:04:05.678Z root@bmc> {line}   \n")),
        each_line(&|line| {
            format!(
                "\x1b[12;1H\x1b[0;37m{}\x1b[K",
                line.replace(':', "\x1b[1m:")
            )
        }),
        each_line(&|line| format!("- {{\"lvl\": \"target\", \"msg\": \"{line}\\r\"}}\n")),
        each_line(&|line| format!("<span class=\"line\">{line}</span><br>")),
        each_line(&wrapped),
        "\u{feff}"
            .encode_utf16()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [LOG, LOG].concat(),
    ];
    for (index, log) in saved.iter().enumerate() {
        assert!(scan(log).unwrap() == clean(), "form {index}");
    }
}

#[test]
fn a_newer_format_is_refused() {
    let body = "@bb2:whatever";
    let line = format!("{body};{:08x}", crc32fast::hash(body.as_bytes()));
    assert!(
        scan(line.as_bytes())
            .unwrap_err()
            .to_string()
            .contains("upgrade")
    );
}
