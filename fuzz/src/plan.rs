//! Plans. One that is accepted must schedule its boots, and come back unchanged from being stored.

use std::hint::black_box;

use bootbench_image::disk::Console;
use bootbench_record::cpu_list::CpuList;
use bootbench_record::orders::Orders;
use bootbench_record::plan::Plan;

use crate::{Parser, files};

pub const PARSER: Parser = Parser {
    name: "plan",
    feed,
    seeds,
};

fn feed(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    // Options that are spelt like a plan's values.
    if let Ok(list) = text.parse::<CpuList>() {
        assert_eq!(list.to_string().parse::<CpuList>().unwrap(), list);
    }
    black_box(text.parse::<Console>().is_ok());
    let parsed = Plan::from_toml(&text);
    let Ok(plan) = parsed.map_err(|error| black_box(error.to_string())) else {
        return false;
    };
    assert_eq!(Plan::from_toml(&plan.to_toml().unwrap()).unwrap(), plan);
    black_box(plan.schedule().last().map(|slot| plan.role(slot)));
    let orders = Orders {
        selection: plan.selection,
        ..Orders::default()
    };
    for job in bootbench_suite::jobs(&orders, plan.qemu.smp) {
        black_box(job.time_limit(orders.selection.time.0));
    }
    true
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = files::samples("examples", ".toml");
    seeds.push(files::sample("tests/fixtures/format-1/plan.toml"));
    seeds.push(files::sample("tests/fixtures/format-1/run/plan.toml"));
    seeds
}
