//! Results files, other tools' reports and home-made tables.

use crate::{Parser, files, reporting};

pub const PARSER: Parser = Parser {
    name: "readers",
    feed: |input| reporting::report(files::put("report.txt", input), input.len()),
    seeds,
};

const TABLE: &str = "| Test | Before | After | Change |\n| --- | --- | --- | --- |\n\
                     | Pipe Throughput | 1,244,000.0 lps | 622,000.5 lps | -50% |\n";

const MAIL: &str = "Content-Type: multipart/mixed; boundary=x\n\n--x\n\
                    Content-Type: text/csv; charset=iso-8859-1; name=a.csv\n\
                    Content-Transfer-Encoding: quoted-printable\n\n\
                    > variant,test,value,unit\n> a,x.y,1=\n2,=B5s\n--x--\n";

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = files::samples("results/tests/fixtures", "");
    let as_page = |report: &Vec<u8>| [b"<html><pre>", report.as_slice(), b"</pre>"].concat();
    seeds.extend(seeds.last().map(as_page));
    seeds.extend([TABLE.into(), MAIL.into()]);
    seeds.push(files::sample("examples/centos6-pti.csv"));
    let stored = files::sample("tests/fixtures/format-1/run/results.csv");
    let results = reporting::results(files::put("stored.csv", &stored)).unwrap();
    seeds.extend([stored, bootbench_results::to_json(&results).into()]);
    seeds
}
