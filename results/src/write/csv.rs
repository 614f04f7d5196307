//! The results CSV: one row per variant, boot, test and copy count.

use std::mem::take;

use bootbench_record::draws::Draws;
use bootbench_record::folder::shell_line;
use bootbench_record::measurement::Status;
use bootbench_record::reason::Reason;
use bootbench_record::state;

use crate::escape::{pairs_to_cell, to_cell};
use crate::model::{BootResults, Measurement, Results};
use crate::problem::ProblemKind;

pub const FORMAT: u32 = 1;

const COLUMNS: &str = "variant,boot,test,label,copies,value,unit,status,source,machine,better,\
                       revision,accel,guest_hash,boot_id,format,reason,position,first_look,\
                       guest,kernel_hash,boot_failure,unmet_expectations";

/// The columns that follow, each with its key in the state. Every row has them, so that pooling and
/// the weightiest warnings outlast any choice of rows.
pub const STATE_COLUMNS: [(&str, &str); 11] = [
    ("release", state::RELEASE),
    ("build", state::BUILD),
    ("cmdline", state::CMDLINE),
    ("cpu", state::CPU_MODEL),
    ("pti", state::PTI),
    ("scratch", state::SCRATCH),
    ("hypervisor", state::HYPERVISOR),
    ("cpus_present", state::CPUS_PRESENT),
    ("cpus_online", state::CPUS_ONLINE),
    ("memory_mib", state::MEMORY),
    ("settled", state::SETTLED),
];

const LAST_COLUMNS: &str = "block,turns,emulator,sample_spread,wall_us,steal_us,others_us,facts,state,problems,date,command";

/// The fields of an instruction count's `Draws`. They come last, where a baseline gains them too.
pub const DRAW_COLUMNS: [&str; 9] = [
    "draws",
    "draw_spread_ppm",
    "operations",
    "untimed",
    "thunks",
    "copy_instructions",
    "copied_bytes",
    "slob_instructions",
    "refill_instructions",
];

/// Keeps the file linear in size however many boots failed.
const MOST_STAND_INS: usize = 1000;

pub fn header() -> impl Iterator<Item = &'static str> {
    (COLUMNS.split(','))
        .chain(STATE_COLUMNS.map(|(name, _)| name))
        .chain(LAST_COLUMNS.split(','))
        .chain(DRAW_COLUMNS)
}

pub fn to_csv(results: &Results) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Writing rows of one length to memory cannot fail.
    let _infallible = writer.write_record(header());
    let mut problems = problems_cell(results);
    let any_model = model(results.variants.iter().flat_map(|variant| &variant.boots));
    for variant in &results.variants {
        let stand_ins = stand_ins(model(&variant.boots).or(any_model));
        for boot in &variant.boots {
            let rows = match boot.failure.is_some() && boot.measurements.is_empty() {
                true => &stand_ins,
                false => &boot.measurements,
            };
            // These are long, so only the first row that they hold for has them.
            let mut state = state_cell(boot);
            let mut command = to_cell(&shell_line(&boot.command));
            let date = to_cell(boot.date.as_deref().unwrap_or_default());
            for row in rows {
                let once = [
                    take(&mut state),
                    take(&mut problems),
                    date.clone(),
                    take(&mut command),
                ];
                let cells = cells(&variant.name, boot, row).chain(once);
                let _infallible = writer.write_record(cells.chain(draw_cells(row.draws)));
            }
        }
    }
    String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default()
}

fn model<'a>(boots: impl IntoIterator<Item = &'a BootResults>) -> Option<&'a [Measurement]> {
    let mut all = boots.into_iter().map(|boot| boot.measurements.as_slice());
    all.find(|rows| !rows.is_empty())
}

/// A boot that failed before it named its tests has lost those of another boot, or else `boot`.
/// Without a row, the file would hide the failure.
fn stand_ins(model: Option<&[Measurement]>) -> Vec<Measurement> {
    let lost = |row: &Measurement| Measurement {
        label: row.label.clone(),
        unit: row.unit.clone(),
        better: row.better,
        source: row.source.clone(),
        reason: Some(Reason::BootFailed),
        ..Measurement::bare(&row.test, row.copies, Status::Lost)
    };
    let nameless = [Measurement::bare("boot", None, Status::Lost)];
    let rows = model.unwrap_or(&nameless).iter();
    rows.take(MOST_STAND_INS).map(lost).collect()
}

/// Readings raise no warning, and would change every diff.
fn state_cell(boot: &BootResults) -> String {
    let has_column = |key: &str| STATE_COLUMNS.iter().any(|(_, own)| *own == key);
    let rest = boot.state.iter();
    pairs_to_cell(rest.filter(|(key, _)| !has_column(key) && !key.starts_with(state::READING)))
}

fn problems_cell(results: &Results) -> String {
    let stored = results
        .problems
        .iter()
        .filter(|problem| problem.outlasts_rows());
    pairs_to_cell(stored.filter_map(|problem| {
        let (_, name) = ProblemKind::NAMED
            .iter()
            .find(|(kind, _)| *kind == problem.kind)?;
        Some((name, &problem.message))
    }))
}

fn cells(variant: &str, boot: &BootResults, row: &Measurement) -> impl Iterator<Item = String> {
    let text = |text: Option<&String>| text.map(|text| to_cell(text)).unwrap_or_default();
    let guest = [
        (boot.hosted, "hosted"),
        (boot.unoptimised, "unoptimised"),
        (boot.accepted, "accepted"),
    ];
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
        to_cell(&plain(boot.accel.as_ref())),
        text(boot.guest_hash.as_ref()),
        text(boot.id.as_ref()),
        FORMAT.to_string(),
        to_cell(&row.reason_text()),
        plain(boot.position),
        plain(boot.first_look),
        guest.join(" "),
        text(boot.kernel_hash.as_ref()),
        text(boot.failure.as_ref()),
        text(boot.unmet.as_ref()),
    ];
    let noise = row.noise.as_ref();
    let last = [
        plain(boot.block),
        text(boot.turns.as_ref()),
        text(boot.emulator.as_ref()),
        plain(row.spread()),
        plain(noise.map(|noise| noise.wall_us)),
        plain(noise.and_then(|noise| noise.steal_us)),
        plain(noise.and_then(|noise| noise.others_us)),
        pairs_to_cell(&row.facts),
    ];
    let state = STATE_COLUMNS.map(|(_, key)| text(boot.state.get(key)));
    own.into_iter().chain(state).chain(last)
}

fn draw_cells(draws: Option<Draws>) -> [String; DRAW_COLUMNS.len()] {
    let spelling = draws.and_then(|draws| draws.spelling);
    [
        draws.map(|draws| draws.count.into()),
        draws.map(|draws| draws.spread_ppm),
        draws.map(|draws| draws.operations),
        draws.map(|draws| draws.untimed),
        spelling.map(|spelling| spelling.thunks),
        spelling.map(|spelling| spelling.copy_instructions),
        spelling.map(|spelling| spelling.copied_bytes),
        spelling.map(|spelling| spelling.slob_instructions),
        spelling.map(|spelling| spelling.refill_instructions),
    ]
    .map(plain)
}

fn plain(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
