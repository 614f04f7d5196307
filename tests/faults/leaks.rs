//! Many boots in a row.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::support::{LONG, Place, Started, wait_until};
use crate::{assert_whole, names_in};

const BOOTS: usize = 200;
const STRETCH: usize = 40;

/// Descriptors, threads, children, working files, and KiB of memory.
fn holdings(place: &Place, run: u32) -> Option<[usize; 5]> {
    let count = |folder: &Path| Some(fs::read_dir(folder).ok()?.count());
    let process = Path::new("/proc").join(run.to_string());
    let mut children = 0;
    for thread in fs::read_dir(process.join("task")).ok()? {
        let list = fs::read_to_string(thread.ok()?.path().join("children")).ok()?;
        children += list.split_whitespace().count();
    }
    let status = fs::read_to_string(process.join("status")).ok()?;
    let memory = status.split_once("RssAnon:")?.1.split_whitespace().next()?;
    Some([
        count(&process.join("fd"))?,
        count(&process.join("task"))?,
        children,
        count(place.work_folders("out").first()?)?,
        memory.parse().ok()?,
    ])
}

#[test]
#[ignore = "slow: 200 boots; see scripts/faults.sh"]
fn two_hundred_boots_leak_nothing() {
    let place = Place::new();
    fs::create_dir(place.path("tmp")).unwrap();
    let mut command = place.run_command(&["--boots", &BOOTS.to_string()]);
    command.env("TMPDIR", place.path("tmp"));
    command.stderr(fs::File::create(place.path("said")).unwrap());
    let mut run = Started(command.stdout(Stdio::null()).spawn().unwrap());

    // The least of each over a stretch of boots: a leak raises it, and a passing peak does not.
    let mut floors = [[usize::MAX; 5]; BOOTS / STRETCH];
    for boot in 1..BOOTS - 4 {
        wait_until("a boot ends", LONG, || {
            let done = place.logs().len();
            let floor = &mut floors[boot / STRETCH];
            // While a guest runs, so that like is compared with like.
            let held = holdings(&place, run.0.id()).filter(|held| done > 0 && held[2] > 0);
            for (least, now) in floor.iter_mut().zip(held.into_iter().flatten()) {
                *least = now.min(*least);
            }
            done > boot
        });
    }
    assert!(run.0.wait().unwrap().success(), "{}", place.read("said"));

    println!("descriptors, threads, children, files, KiB: {floors:?}");
    let (first, last) = (floors[0], floors[floors.len() - 1]);
    assert!(first.iter().all(|&least| least < usize::MAX));
    // A child may be caught starting or ending, with its three pipes and its log.
    assert!(last[0] <= first[0] + 4);
    assert_eq!(last[1..4], first[1..4]);
    assert!(last[4] < first[4] + 2048);
    assert_whole(&place, &place.path("out"), BOOTS);
    assert_eq!(names_in(&place.path("tmp")), [""; 0]);
}
