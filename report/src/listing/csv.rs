//! The results CSV: one row per variant, boot, test and copy count.

use std::borrow::Cow;
use std::iter::once;

use bootbench_record::outcome::Status;
use bootbench_record::state;

use super::text::to_cell;
use crate::results::{BootResults, Measurement, Results, VariantResults};

pub const FORMAT: u32 = 1;

const COLUMNS: &str = "variant,boot,test,label,copies,value,unit,status,source,machine,better,\
                       revision,accel,guest_hash,boot_id,format,reason,position,first_look,\
                       guest,kernel_hash,boot_failure,unmet_expectations";

/// The columns that follow, each with its key in the state: what pooling and warnings rest on.
pub const STATE_COLUMNS: [(&str, &str); 5] = [
    ("release", state::RELEASE),
    ("build", state::BUILD),
    ("cmdline", state::CMDLINE),
    ("cpu", state::CPU_MODEL),
    ("pti", state::PTI),
];

pub fn render(results: &Results) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = COLUMNS
        .split(',')
        .chain(STATE_COLUMNS.map(|(name, _)| name));
    // Writing rows of one length to memory cannot fail.
    let _infallible = writer.write_record(header);
    for variant in &results.variants {
        for boot in &variant.boots {
            for row in rows(boot, variant, results).iter() {
                let _infallible = writer.write_record(cells(&variant.name, boot, row));
            }
        }
    }
    String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default()
}

/// A boot that failed before it named its tests has lost those of another boot. Without a row, the
/// file would hide the failure.
fn rows<'a>(
    boot: &'a BootResults,
    variant: &VariantResults,
    results: &Results,
) -> Cow<'a, [Measurement]> {
    if boot.failure.is_none() || !boot.measurements.is_empty() {
        return Cow::Borrowed(&boot.measurements);
    }
    let others = (once(variant).chain(&results.variants)).flat_map(|variant| &variant.boots);
    let model = others
        .map(|other| &other.measurements)
        .find(|rows| !rows.is_empty());
    let lost = |row: &Measurement| Measurement {
        label: row.label.clone(),
        unit: row.unit.clone(),
        better: row.better,
        source: row.source.clone(),
        reason: Some("the boot failed".into()),
        ..Measurement::bare(&row.test, row.copies, Status::Lost)
    };
    model.into_iter().flatten().map(lost).collect()
}

fn cells(variant: &str, boot: &BootResults, row: &Measurement) -> impl Iterator<Item = String> {
    let text = |text: Option<&String>| text.map(|text| to_cell(text)).unwrap_or_default();
    let guest = [(boot.hosted, "hosted"), (boot.unoptimised, "unoptimised")];
    let guest: Vec<_> = (guest.iter().filter(|(is, _)| *is).map(|(_, word)| *word)).collect();
    let own = [
        to_cell(variant),
        boot.number.to_string(),
        to_cell(&row.test),
        to_cell(&row.label),
        plain(row.copies),
        plain(row.value),
        to_cell(&row.unit),
        row.status.to_string(),
        to_cell(&row.source),
        text(boot.machine.as_ref()),
        plain(row.better.map(|better| better.as_str())),
        plain(row.revision),
        text(boot.accel.as_ref()),
        text(boot.guest_hash.as_ref()),
        text(boot.id.as_ref()),
        FORMAT.to_string(),
        text(row.reason.as_ref()),
        plain(boot.position),
        plain(boot.first_look),
        guest.join(" "),
        text(boot.kernel_hash.as_ref()),
        text(boot.failure.as_ref()),
        text(boot.unmet.as_ref()),
    ];
    (own.into_iter()).chain(STATE_COLUMNS.map(|(_, key)| text(boot.state.get(key))))
}

fn plain(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
