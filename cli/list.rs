//! `bootbench list`: the catalogue.

use bootbench_record::catalogue::{TestInfo, family};

use crate::exit::{Ended, Exit, Failure};
use crate::output::deliver;

#[derive(clap::Args)]
pub struct Args {
    /// `markdown` also says what each test does, what moves it and how it differs from its original
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Csv,
    Markdown,
}

pub fn execute(args: &Args) -> Ended {
    let tests = bootbench_suite::catalogue();
    let text = match args.format {
        Format::Table => table(&tests),
        Format::Csv => csv(&tests).map_err(Failure::host)?,
        Format::Markdown => markdown(&tests),
    };
    deliver(&text, None)?;
    Ok(Exit::Done)
}

fn table(tests: &[TestInfo]) -> String {
    let width = tests.iter().map(|test| test.id.len()).max().unwrap_or(0);
    let line = |id: &str, unit: &str, label: &str| format!("{id:width$}  {unit:6}  {label}\n");
    let rows = tests.iter().map(|test| {
        let control = if test.control { " (control)" } else { "" };
        line(&test.id, &test.unit, &format!("{}{control}", test.label))
    });
    [line("test", "unit", "label")]
        .into_iter()
        .chain(rows)
        .collect()
}

fn csv(tests: &[TestInfo]) -> Result<String, Box<dyn std::error::Error>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["test", "label", "unit"])?;
    for test in tests {
        writer.write_record([&test.id, &test.label, &test.unit])?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn markdown(tests: &[TestInfo]) -> String {
    let mut text = String::from(
        "# Tests\n\n`bootbench list --format markdown` writes this page. A *control* never enters the kernel.\n\
         [Measuring](measuring.md) has the method that all tests share.\n",
    );
    for tests in tests.chunk_by(|a, b| family(&a.id) == family(&b.id)) {
        let modelled = tests.iter().any(|test| !test.differs.is_empty());
        let columns = if modelled { 5 } else { 4 };
        let row = |cells: [&str; 5]| {
            let cells: Vec<_> = cells[..columns]
                .iter()
                .map(|cell| cell.replace('|', "\\|"))
                .collect();
            format!("| {} |\n", cells.join(" | "))
        };
        text += &format!("\n## {}\n\n", family(&tests[0].id));
        text += &row([
            "Test",
            "Unit",
            "One operation",
            "Moved by",
            "Unlike the original",
        ]);
        text += &row(["---"; 5]);
        for test in tests {
            let id = format!(
                "`{}`{}",
                test.id,
                if test.control { " (control)" } else { "" }
            );
            text += &row([&id, &test.unit, &test.does, &test.moved_by, &test.differs]);
        }
    }
    text
}
