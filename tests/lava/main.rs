//! `run --lava` against a mock of the server; its jobs under the real `lava-run`; and, through
//! `scripts/lava-lab.sh test`, against a real lab.
#![allow(clippy::unwrap_used)]

mod mock;
mod real_lab;
#[path = "../support/mod.rs"]
mod support;

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use mock::{Mock, TOKEN};
use rustix::process::Signal;
use support::{BOOTBENCH, Place, Ran, Started, kernel, signal, wait_until};

const LONG: Duration = Duration::from_secs(300);
const PTI: [&str; 3] = ["--variant", "off:nopti", "on:pti=on"];
const ELSEWHERE: [&str; 2] = ["--files-url", "http://127.0.0.1:9/never-fetched"];
const TWO_BOOTS: &[u8] = include_bytes!("../../record/tests/fixtures/two-boots.log");

fn run(place: &Place, url: &str, options: &[&str]) -> Command {
    let mut command = place.command(BOOTBENCH);
    command.args([
        "run",
        "--kernel",
        &kernel(),
        "--tests",
        "kernel.getppid",
        "--out",
        "out",
        "--lava",
        url,
    ]);
    command
        .args(["--device-type", "qemu"])
        .args(options)
        .env("LAVA_TOKEN", TOKEN);
    command
}

fn ended(mut command: Command) -> Ran {
    command.output().unwrap().into()
}

fn free_address() -> String {
    format!("127.0.0.1:{}", support::free_port())
}

/// A job's log in which each console is one boot.
fn job_log(consoles: &[&str]) -> String {
    let entry = |level: &str, message: &str| {
        format!(
            "- {}\n",
            serde_json::json!({ "lvl": level, "msg": message })
        )
    };
    let boots = consoles.iter().flat_map(|console| {
        let lines = console
            .lines()
            .map(|line| entry("target", &line.replace(char::is_control, "")));
        [
            entry("info", "start: 1 deployimages"),
            entry("info", "start: 2 boot-image-retry"),
        ]
        .into_iter()
        .chain(lines)
    });
    boots.collect()
}

/// The recorded consoles of `off` and `on`.
fn consoles() -> Vec<String> {
    let text = String::from_utf8_lossy(TWO_BOOTS);
    text.split_inclusive("Power down")
        .take(2)
        .map(String::from)
        .collect()
}

#[test]
fn a_generated_job_runs_under_the_real_lava_run() {
    let (place, mock) = (Place::new(), Mock::start());
    let options = [
        &PTI[..],
        &[
            "--boots",
            "1",
            "--time",
            "20ms",
            "--expect",
            "on:pti=on",
            "off:pti=off",
        ],
    ]
    .concat();
    let run = Started(
        run(&place, &mock.url, &options)
            .args(["--serve", &free_address()])
            .spawn()
            .unwrap(),
    );
    wait_until("the job is submitted", LONG, || !mock.lab().jobs.is_empty());

    place.write("job.yaml", &mock.lab().jobs[0]);
    place.write(
        "dispatcher.yaml",
        format!(
            "dispatcher_ip: 127.0.0.1\ndispatcher_download_dir: {}",
            place.path("").display()
        ),
    );
    place.write(
        "device.yaml",
        "available_architectures: [amd64]\nactions: {deploy: {methods: {image: null}}, boot: {connections: {serial: null}, methods: \
         {qemu: {parameters: {command: qemu-system-x86_64, options: [-nographic, -nic none, -m 512, -monitor none]}}}}}",
    );
    // lava-run insists on being root, and needs none of root's powers.
    let mut lava = place.command("unshare");
    lava.args([
        "--map-root-user",
        "lava-run",
        "--job-id",
        "1",
        "--device",
        "device.yaml",
        "--dispatcher",
        "dispatcher.yaml",
    ]);
    lava.arg("--output-dir")
        .arg(place.path("lava"))
        .arg("job.yaml")
        .env("no_proxy", "127.0.0.1");
    let log = ended(lava).expect(0).stderr;
    assert_eq!(
        log.matches("\"case\": \"kernel_getppid_x1\"").count(),
        2,
        "{log}"
    );
    mock.lab().logs.push(log);

    run.finish().expect(0);
    let rows = place
        .bootbench(&["collect", "out", "--format", "csv"])
        .expect(0)
        .rows();
    assert!(
        rows.len() == 2
            && rows
                .iter()
                .all(|row| row["status"] == "ok" && row["machine"] == "device-1")
    );
}

#[test]
fn lost_replies_and_a_kill_submit_no_job_twice() {
    let (place, mock) = (Place::new(), Mock::start());
    mock.lab().flaky = true;
    let options = [&PTI[..], &ELSEWHERE, &["--boots", "3"]].concat();
    let first = Started(run(&place, &mock.url, &options).spawn().unwrap());
    wait_until("two jobs are submitted", LONG, || {
        mock.lab().jobs.len() >= 2
    });
    drop(first);

    let consoles = consoles();
    mock.lab().logs = vec![job_log(&[&consoles[0], &consoles[1]]); 3];
    mock.lab().requests = 0;
    let ran = ended(run(&place, &mock.url, &options))
        .expect(0)
        .saying("boot 6/6");
    assert_eq!(mock.lab().jobs.len(), 3);
    let mut grep = place.command("grep");
    grep.args(["-r", TOKEN, "out"]);
    assert!(
        ended(grep).code == Some(1)
            && !ran.stderr.contains(TOKEN)
            && !mock.lab().jobs[0].contains(TOKEN)
    );
}

#[test]
fn a_complete_job_without_an_end_record_is_a_failed_boot_and_spares_the_rest_of_its_block() {
    let (place, mock) = (Place::new(), Mock::start());
    let consoles = consoles();
    let cut_short = &consoles[1][..consoles[1].find("[3/").unwrap()];
    mock.lab().logs = vec![job_log(&[cut_short]), job_log(&[&consoles[0]])];
    ended(run(
        &place,
        &mock.url,
        &[&PTI[..], &ELSEWHERE, &["--boots", "1"]].concat(),
    ))
    .expect(3)
    .saying("(on) failed");
    let follow_up = &mock.lab().jobs[1];
    assert!(follow_up.contains("variant=off") && !follow_up.contains("variant=on"));
}

#[test]
fn a_labs_plan_stays_in_the_lab_and_the_advice_for_resuming_it_works() {
    let (place, mock) = (Place::new(), Mock::start());
    let options = [&PTI[..], &ELSEWHERE, &["--boots", "1", "--print-jobs"]].concat();
    ended(run(&place, &mock.url, &options)).expect(0);
    for out in ["again", "out"] {
        let repeated = place.bootbench(&["run", "out/plan.toml", "--out", out]);
        repeated.expect(2).saying("add --lava URL");
    }

    let told = place.bootbench(&["collect", "out"]).stderr;
    let advice = told
        .split('`')
        .find_map(|part| part.strip_prefix("bootbench "));
    let advice = advice.unwrap().replace("URL", &mock.url);
    let consoles = consoles();
    mock.lab().logs = vec![job_log(&[&consoles[0], &consoles[1]])];
    let mut resume = place.command(BOOTBENCH);
    resume.args(advice.replace("IP:PORT", &free_address()).split(' '));
    resume.env("LAVA_TOKEN", TOKEN);
    ended(resume).expect(0).saying("boot 2/2");
}

#[test]
fn a_jobs_time_outs_follow_a_variants_own_time() {
    let options = ["--variant", "long:bootbench.time=10h", "--print-jobs"];
    let printed = ended(run(
        &Place::new(),
        "http://127.0.0.1:9",
        &[&options[..], &ELSEWHERE].concat(),
    ));
    let jobs = printed.expect(0).stdout;
    let seconds = jobs
        .split("action: {seconds: ")
        .nth(1)
        .unwrap()
        .split('}')
        .next();
    assert!(seconds.unwrap().parse::<u64>().unwrap() > 2 * 36_000);
}

#[test]
fn refusals_name_their_cause_and_never_the_token() {
    let (place, mock, other) = (Place::new(), Mock::start(), Mock::start());
    let mut wrong = run(&place, &mock.url, &ELSEWHERE);
    wrong.env("LAVA_TOKEN", "wr0ng");
    assert!(
        !ended(wrong)
            .expect(2)
            .saying("refused the token")
            .stderr
            .contains("wr0ng")
    );
    ended(run(
        &place,
        &mock.url,
        &[&ELSEWHERE[..], &["--device-type", "pdp11"]].concat(),
    ))
    .expect(2)
    .saying("Device type");
    ended(run(
        &place,
        &format!("http://{}", free_address()),
        &ELSEWHERE,
    ))
    .expect(7)
    .saying("unreachable");
    ended(run(&place, &mock.url, &[]))
        .expect(2)
        .saying("--serve");
    mock.lab().redirect = Some(other.url.clone());
    ended(run(&place, &mock.url, &ELSEWHERE))
        .expect(2)
        .saying("redirects");
    assert_eq!(other.lab().requests, 0);
}

#[test]
fn printing_jobs_from_a_template_needs_no_server() {
    let (place, mock) = (Place::new(), Mock::start());
    let template = support::repository().join("examples/lava/u-boot.yaml.j2");
    let options = [
        &PTI[..],
        &ELSEWHERE,
        &["--boots", "2", "--print-jobs", "--job-template"],
    ]
    .concat();
    let ran = ended(run(
        &place,
        &mock.url,
        &[&options[..], &[template.to_str().unwrap()]].concat(),
    ))
    .expect(0);
    assert_eq!(ran.stdout.matches("method: u-boot").count(), 4);
    assert_eq!(
        (
            mock.lab().requests,
            std::fs::read_dir(place.path("out/files")).unwrap().count()
        ),
        (0, 2)
    );
    place.write("bad.j2", "job_name: {{ job_name }}");
    ended(run(
        &place,
        &mock.url,
        &[&options[..], &["bad.j2"]].concat(),
    ))
    .expect(2)
    .saying("cmdline");
}

#[test]
fn ctrl_c_on_a_terminal_offers_to_cancel() {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    let (place, mock) = (Place::new(), Mock::start());
    let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&keyboard)
        .and_then(|()| unlockpt(&keyboard))
        .unwrap();
    let flags = rustix::fs::OFlags::NOCTTY;
    let terminal = rustix::fs::open(
        ptsname(&keyboard, []).unwrap(),
        flags,
        rustix::fs::Mode::empty(),
    )
    .unwrap();
    let run = Started(
        run(&place, &mock.url, &ELSEWHERE)
            .args(["--boots", "2"])
            .stdin(terminal)
            .spawn()
            .unwrap(),
    );
    wait_until("the jobs are polled", LONG, || mock.lab().requests > 5);
    signal(run.0.id(), Signal::INT);
    let mut keyboard = std::fs::File::from(keyboard);
    keyboard.write_all(b"y\n").unwrap();
    run.finish().expect(130).saying("Cancel jobs 1, 2?");
    assert_eq!(mock.lab().cancelled, [1, 2]);
}
