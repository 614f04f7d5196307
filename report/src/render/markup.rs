//! Fills the HTML and XML templates. Every value is escaped.

use std::sync::LazyLock;

use bootbench_results::escape::without_commands;
use minijinja::{Environment, Error, Output, State, UndefinedBehavior, Value};
use serde::Serialize;

use crate::words;

macro_rules! templates {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../templates/", $name)))),*]
    };
}

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_formatter(write_escaped);
    environment.add_filter("split_after", |text: &str, marks: &str| -> Vec<String> {
        (text
            .split_inclusive(|c| marks.contains(c))
            .map(String::from))
        .collect()
    });
    let sources = templates!(
        "bars.html",
        "block.html",
        "charts.html",
        "explained.html",
        "flames.html",
        "forest.html",
        "gains.html",
        "junit.xml",
        "page.css",
        "page.html",
        "prices.html",
        "shares.html",
        "strips.html",
        "timelines.html"
    );
    for (name, source) in sources {
        (environment.add_template(name, source)).expect("the tests render every template");
    }
    environment
});

pub fn page(data: &impl Serialize) -> String {
    fill("page.html", data)
}

pub fn junit(data: &impl Serialize) -> String {
    fill("junit.xml", data)
}

/// Also takes out the characters that no escape makes harmless.
fn fill(name: &str, data: &impl Serialize) -> String {
    let filled = (TEMPLATES.get_template(name)).and_then(|template| template.render(data));
    let text = filled.expect("the tests render every template");
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let text: String = lines.map(|line| words::plain(line) + "\n").collect();
    without_commands(&text, |c| format!("&#{};", u32::from(c))).into()
}

/// The engine's own would escape the slash of `ns/op`, and write the number 50 as `50.0`.
fn write_escaped(out: &mut Output, _: &State, value: &Value) -> Result<(), Error> {
    if value.is_safe() || value.is_integer() {
        write!(out, "{value}")?;
    } else if value.is_number() {
        write!(out, "{}", f64::try_from(value.clone())?)?;
    } else {
        for c in value.to_string().chars() {
            match c {
                '"' | '&' | '\'' | '<' | '>' => write!(out, "&#{};", u32::from(c))?,
                _ => write!(out, "{c}")?,
            }
        }
    }
    Ok(())
}
