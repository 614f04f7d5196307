//! Serial logs. A fuzzer cannot guess checksums, so they are added here: a line `BOOT NUMBER JSON`
//! is sent as that record, and a frame without a checksum gets one. Other lines stay as they are.

use bootbench_record::boot::Boot;
use bootbench_record::record::Record;
use bootbench_record::serial::{encode, scan};
use bootbench_record::turns::Checkpoint;

use crate::{Parser, files, reporting};

pub const PARSER: Parser = Parser {
    name: "serial",
    feed,
    seeds,
};

fn feed(input: &[u8]) -> bool {
    std::hint::black_box(Checkpoint::last_in(&String::from_utf8_lossy(input)));
    let lines = input.split(|&byte| byte == b'\n');
    let log: Vec<u8> = lines.flat_map(as_sent).collect();
    reporting::report(files::put("serial.log", &log), input.len())
}

fn as_sent(line: &[u8]) -> Vec<u8> {
    if let Some(frames) = framed(line) {
        return frames.into();
    }
    let ending = match line.starts_with(b"@bb") && !line.contains(&b';') {
        true => format!(";{:08x}\n", crc32fast::hash(line)),
        false => "\n".into(),
    };
    [line, ending.as_bytes()].concat()
}

fn framed(line: &[u8]) -> Option<String> {
    let (boot, rest) = str::from_utf8(line).ok()?.split_once(' ')?;
    let (number, json) = rest.split_once(' ')?;
    let record = serde_json::from_str(json).ok()?;
    Some(encode(boot.parse().ok()?, number.parse().ok()?, &record))
}

fn seeds() -> Vec<Vec<u8>> {
    let logs = files::samples("tests/fixtures/format-1/run/logs", ".log");
    let boots = scan(&logs.concat()).unwrap();
    let spelt: Vec<String> = boots.iter().map(spell).collect();
    let log = String::from_utf8_lossy(&logs[0]);
    let unchecked = log.lines().flat_map(|line| line.split(';').next());
    vec![
        logs[0][..2000].into(),
        unchecked.take(30).collect::<Vec<_>>().join("\n").into(),
        spelt[0].clone().into(),
        spelt.concat().into(),
    ]
}

/// Short seeds run faster, and a change to one is more likely to matter.
pub fn shortened(record: &Record) -> Record {
    let mut record = record.clone();
    match &mut record {
        Record::State(state) => state.retain(|key, _| key == "pti" || key.contains("melt")),
        Record::Test(measurement) => {
            measurement
                .samples
                .iter_mut()
                .for_each(|all| all.truncate(2));
            measurement.histogram.truncate(3);
        }
        _ => {}
    }
    record
}

fn spell(boot: &Boot) -> String {
    let records = boot.records.iter();
    let records = records.map(|(&number, record)| (boot.id, number, shortened(record)));
    let witness = boot.witness.clone();
    let witness = witness.map(|(id, witness)| (id, 1, Record::Witness(witness)));
    let line = |(id, number, record)| {
        let json = serde_json::to_string(&record).unwrap();
        format!("{id} {number} {json}\n")
    };
    records.chain(witness).map(line).collect()
}
