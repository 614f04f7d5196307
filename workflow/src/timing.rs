//! The command that times the dearest switch of an emulated attribution on real CPUs.

use std::path::Path;

use bootbench_record::inside::Inside;
use bootbench_record::plan::Plan;
use bootbench_record::switches::hardening;
use bootbench_report::attribution::{Attribution, Price, Subject};

const MOST_TESTS: usize = 3;

/// `plan` is that of the run in `folder`. Both are empty where the results came from elsewhere.
pub fn command(attribution: &Attribution, plan: &Plan, folder: &Path) -> Option<Vec<String>> {
    let prices = attribution.dearest_of_each().into_iter().next()?;
    let mut switches = attribution.switches.iter();
    let switch = switches.find(|switch| switch.variant == prices[0].variant)?;
    let common = users_words(attribution.of, plan);
    let variant = |name, words| format!("{name}:{}", format!("{common} {words}").trim());
    let kernel = plan.kernels.first().map(|kernel| text(&kernel.path));

    let mut words = vec!["bootbench".into(), "run".into()];
    let mut add = |option: &str, value: String| words.extend([option.into(), value]);
    add("--kernel", kernel.unwrap_or("KERNEL".into()));
    add("--variant", variant("off", &switch.off));
    add("--variant", variant("on", &switch.on));
    if attribution.inside() != Inside::Bare {
        add("--inside", attribution.inside().as_str().into());
    }
    for payload in &plan.payloads {
        add("--payload", text(&payload.path));
    }
    for command in &plan.commands {
        add("--command", format!("{}:{}", command.name, command.run));
    }
    for option in &plan.options {
        add("--option", format!("{}:{}", option.tests, option.words));
    }
    add("--tests", tests(&prices, plan).join(","));
    add("--accel", "kvm".into());
    add("--out", text(&folder.join("timed")));
    Some(words)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// Without the words that turn the switches on, so the others are as the user's kernel has them.
fn users_words(subject: Subject, plan: &Plan) -> String {
    let is_ours = |word: &str| {
        let mut switches = hardening::SWITCHES.iter();
        subject == Subject::Hardening && switches.any(|switch| switch.on == Some(word))
    };
    let default = plan.cmdlines.first().map_or("", |variant| &variant.cmdline);
    Vec::from_iter(default.split(' ').filter(|word| !is_ours(word))).join(" ")
}

/// Those that the switch costs most. A run must select each of the user's programs and options, so
/// with any of them it keeps all its tests.
fn tests(prices: &[&Price], plan: &Plan) -> Vec<String> {
    if !(plan.payloads.is_empty() && plan.commands.is_empty() && plan.options.is_empty()) {
        return plan.selection.tests.clone();
    }
    let mut tests = Vec::new();
    for Price { metric, .. } in prices {
        if tests.len() < MOST_TESTS && !tests.contains(&metric.test) {
            tests.push(metric.test.clone());
        }
    }
    tests
}
