//! Against the lab of `scripts/lava-lab.sh`.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::{Place, Started, repository, wait_until};
use crate::{LONG, PTI, ended, free_address, run};

const URL: &str = "http://127.0.0.1:8000";

fn in_lab(place: &Place, options: &[&str]) -> Command {
    let token =
        std::env::var("BOOTBENCH_LAB_TOKEN").expect("run this through: scripts/lava-lab.sh test");
    run(place, URL, &[&["--token-file", &token], options].concat())
}

fn ask(place: &Place, path: &str) -> serde_json::Value {
    let mut curl = place.command("curl");
    curl.args(["-fsS", "--noproxy", "*", &format!("{URL}/api/v0.2/{path}")]);
    serde_json::from_str(&ended(curl).expect(0).stdout).unwrap()
}

#[test]
#[ignore = "needs the lab: scripts/lava-lab.sh test"]
fn a_plan_survives_a_kill_and_a_server_restart_and_finds_pti_slower() {
    let place = Place::new();
    let count_jobs = || ask(&place, "jobs/")["count"].as_u64().unwrap();
    let before = count_jobs();
    // The files stay on offer while `bootbench` is dead, as a copy that the user hosts does.
    let address = free_address();
    let files_url = format!("http://{address}");
    let options = [
        &PTI[..],
        &["--boots", "6", "--files-url", &files_url, "--format", "csv"],
    ]
    .concat();
    let mut web = place.command("python3");
    web.args([
        "-m",
        "http.server",
        "--bind",
        "127.0.0.1",
        "--directory",
        "out/files",
        address.split_once(':').unwrap().1,
    ]);
    let _web = Started(web.stderr(std::process::Stdio::null()).spawn().unwrap());

    let mut first = Started(in_lab(&place, &options).spawn().unwrap());
    wait_until("half the boots are in", 3 * LONG, || {
        assert_eq!(first.0.try_wait().unwrap(), None, "see the lab's jobs");
        std::fs::read_dir(place.path("out/logs")).is_ok_and(|logs| logs.count() >= 6)
    });
    drop(first);
    let second = Started(in_lab(&place, &options).spawn().unwrap());
    std::thread::sleep(std::time::Duration::from_secs(10));
    assert!(
        Command::new(repository().join("scripts/lava-lab.sh"))
            .arg("restart-web")
            .status()
            .unwrap()
            .success()
    );

    assert_eq!(
        second
            .finish()
            .expect(0)
            .saying("waiting for the LAVA server")
            .rows()[0]["verdict"],
        "slower"
    );
    assert_eq!(count_jobs() - before, 6);
    let rows = place
        .bootbench(&["collect", "out", "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!(
        rows.iter()
            .map(|row| &row["machine"])
            .collect::<BTreeSet<_>>()
            .len(),
        2
    );
    assert!(
        ask(&place, &format!("jobs/{}/tests/?limit=500", before + 1))
            .to_string()
            .contains("kernel_getppid_x1")
    );
}

#[test]
#[ignore = "needs the lab: scripts/lava-lab.sh test"]
fn failures_are_named() {
    let place = Place::new();
    let options = [
        "--boots",
        "1",
        "--variant",
        "bad:rdinit=/none",
        "good:",
        "--serve",
        &free_address(),
    ];
    place.write("token", "wrong");
    ended(in_lab(
        &place,
        &[&options[..], &["--token-file", "token"]].concat(),
    ))
    .expect(2)
    .saying("refused the token");
    ended(in_lab(
        &place,
        &[&options[..], &["--device-type", "pdp11"]].concat(),
    ))
    .expect(2)
    .saying("pdp11");
    ended(in_lab(&place, &options))
        .expect(3)
        .saying("kernel panic")
        .saying("(good) took");
}
