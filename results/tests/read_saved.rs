//! Results give the same figures however they were encoded, mailed, quoted or packed.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use std::io::Write;

use bootbench_results::{Input, Results, read, to_json};
use flate2::write::GzEncoder;

const CSV: &str = "variant,boot,test,value,unit\n\"a, é\",1,x.y,1000,µs\nb,1,x.y,500.5,µs\n";
const CSV_FIGURES: &str = "a, é 1000µs; b 500.5µs";
const THREAD: &str = "T: 0 (  811) P:80 I:1000 C: 900 Min: 9 Act: 14 Avg: 16 Max: ";

fn try_read(bytes: impl AsRef<[u8]>) -> Result<Results, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.txt");
    std::fs::write(&path, bytes).unwrap();
    read(&[Input { name: None, path }], &[]).map_err(|error| error.to_string())
}

/// Each variant with the last figure of each boot.
fn figures(bytes: impl AsRef<[u8]>) -> String {
    let variants = try_read(bytes)
        .unwrap()
        .variants
        .into_iter()
        .map(|variant| {
            let rows = variant
                .boots
                .iter()
                .flat_map(|boot| boot.measurements.last());
            let values = rows.map(|row| format!(" {}{}", row.value.unwrap(), row.unit));
            variant.name.clone() + &values.collect::<String>()
        });
    variants.collect::<Vec<_>>().join("; ")
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn prefixed(text: &str, margin: &str) -> String {
    text.lines().flat_map(|line| [margin, line, "\n"]).collect()
}

#[test]
fn every_encoding_gives_the_same_figures() {
    let grouped = "variant;test;value;unit\r\nb;x.y;1\u{a0}000,5;ms\r\n";
    let micro = "variant,test,value,unit\rb,x.y,7,µs\r";
    for (text, expected) in [
        (CSV, CSV_FIGURES),
        (grouped, "b 1000.5ms"),
        (micro, "b 7µs"),
    ] {
        assert_eq!(figures(latin1(text)), expected);
        for text in [text.into(), format!("\u{feff}{text}")] {
            assert_eq!(figures(&text), expected);
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let wide: Vec<_> = text.encode_utf16().flat_map(order).collect();
                assert_eq!(figures(wide), expected, "{text}");
            }
        }
    }
}

#[test]
fn results_files_may_be_quoted_indented_fenced_or_titled() {
    let json = to_json(&try_read(CSV).unwrap());
    for clean in [CSV, &json] {
        let saved = [
            prefixed(clean, "> "),
            prefixed(clean, "    "),
            prefixed(clean, "\t"),
            prefixed(clean, "2026-01-02T03:04:05.678Z "),
            format!("Ann wrote:\n{}So, it is slower.\n", prefixed(clean, "> > ")),
            format!("# Results\n\"Odd\n```csv\n{clean}```\nThanks, all\n"),
            format!("Results:\n\n{clean}\nRegards,\n\"Bob\n"),
        ];
        for text in saved {
            assert_eq!(figures(&text), CSV_FIGURES, "{text}");
        }
    }
    let other = json.replace("\"b\"", "\"c\"").replace("a, é", "d");
    assert!(figures(json + &other).ends_with("b 500.5µs; d 1000µs; c 500.5µs"));
}

#[test]
fn a_cut_row_or_an_unknown_margin_is_named() {
    for (text, cause) in [
        (format!("Title\n\n{CSV}ne"), "line 6: the row has 1 cells"),
        (format!("{CSV}\nb,2,x"), "line 5: the row has 3 cells"),
        (
            format!("{CSV}\n{}", CSV.replace(',', ";")),
            "line 5: the row has 1 cells",
        ),
        (prefixed(CSV, "+"), "`+` stands before the header"),
    ] {
        let error = try_read(text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn mail_is_taken_apart() {
    let quoted = THREAD.replace(' ', "=A0") + "1=\r\n730\r\n";
    let part = |encoding: &str, more: &str, body: &str| {
        format!(
            "Content-Type: text/plain{more}\r\nContent-Transfer-Encoding: {encoding}\r\n\r\n{body}"
        )
    };
    let latin = part("quoted-printable", "; charset=iso-8859-1", &quoted);
    let multipart = |kind: &str, parts: [&str; 2]| {
        let parts = parts.map(|part| format!("--x\r\n{part}\r\n")).concat();
        format!(
            "Subject: hi\r\nContent-Type: multipart/{kind};\r\n boundary=x\r\n\r\n{parts}--x--\r\n"
        )
    };
    for mail in [
        latin.clone(),
        quoted.clone(),
        format!("From a@b Mon Jan  1 00:00:00 2024\n{latin}"),
        format!("Content-Type: message/rfc822\r\n\r\n{latin}"),
        multipart("alternative", [&latin, &latin]),
    ] {
        assert_eq!(figures(&mail), "f 1730us", "{mail}");
    }
    let named = |name: &str, maximum| {
        let more = format!("; name={name}.txt");
        part("7bit", &more, &format!("{THREAD}{maximum}"))
    };
    let attached = multipart("mixed", [&named("old", 74), &named("new", 80)]);
    assert_eq!(figures(attached), "old 74us; new 80us");
    let beside_html = multipart(
        "alternative",
        [&part("7bit", "", "Hello"), &named("new", 80)],
    );
    assert_eq!(figures(beside_html), "f 80us");
    let base64 = "dmFyaWFudCx0ZXN0LHZh\r\nbHVlCmEseC55LDcK\r\n";
    assert_eq!(figures(part("base64", "", base64)), "a 7");
}

#[test]
fn colour_codes_need_their_escape_character() {
    for [one, two] in [
        ["tick [10ms]", "tick [4ms]"],
        ["fs [size=4k]", "fs [size=8k]"],
        ["[6.1] run", "[6.12] run"],
    ] {
        let text = format!("{one}\n{THREAD}1730\n\n{two}\n{THREAD}74\n");
        assert_eq!(figures(text), format!("{one} 1730us; {two} 74us"));
    }
    for escape in [
        "\x1b", "^[", "␛", "\\e", "\\033", "\\x1b", "\\u001b", "ESC", "#033",
    ] {
        let text = format!("{THREAD}{escape}[1;31m74{escape}[0m\n");
        assert_eq!(figures(text), "f 74us", "{escape}");
    }
}

#[test]
fn a_wrapper_that_is_not_read_is_named() {
    let mut disk = vec![0; 4096];
    disk[510..520].copy_from_slice(b"\x55\xaaEFI PART");
    for (bytes, cause) in [
        (gzip(&disk), "disk image compressed with gzip"),
        (disk, "without a results partition"),
        (b"\xfd7zXZ\0\0".into(), "compressed with xz"),
        (b"\x28\xb5\x2f\xfd\0".into(), "compressed with zstd"),
        (b"PK\x03\x04".into(), "zip archive"),
        (
            gzip(&[b'\n'; 1 << 20]).repeat(1025),
            "unpacks to more than 1 GiB",
        ),
    ] {
        let error = try_read(bytes).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
