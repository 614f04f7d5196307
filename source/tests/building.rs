//! The builder, on a tree whose Makefile stands in for Kbuild.
#![cfg(test)]

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bootbench_source::{Builder, Built, Error, KeptKernel, Recipe, Repository, Suspects, Watch};

/// `olddefconfig` drops `CONFIG_DEEP`. The image is `main.c` without its comments, by way of an object
/// file that is half written for as long as the file `pause` lies beside the cache.
const MAKEFILE: &str = "olddefconfig:
\tsed -i /CONFIG_DEEP/d $(KCONFIG_CONFIG)
bzImage Image: $(O)/main.o
\tmkdir -p $(O)/arch/x86/boot; cp $< $(O)/arch/x86/boot/bzImage
$(O)/main.o: main.c
\t@echo half >$@; echo '  CC      main.o'
\t@while [ -e ../../../../../pause ]; do sleep 0.05; done
\t@if grep -q broken $<; then rm $@; echo '../main.c:1: error: broken'; false; fi
\t@if grep -q full $<; then echo 'cc1: No space left on device'; false; fi
\t@grep -v '^//' $< >$@
";
const UNWATCHED: Watch = Watch {
    tell: &|_| {},
    should_stop: &|| false,
};

struct Place(tempfile::TempDir);

impl Place {
    /// With a commit, tagged with its number from 1, for each text of `main.c`.
    fn with(texts: &[&str]) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        fs::create_dir(place.path("linux")).unwrap();
        fs::write(place.path("linux/Makefile"), MAKEFILE).unwrap();
        fs::write(place.path("linux/Kconfig"), "config DEEP\nconfig PLAIN\n").unwrap();
        place.shell(
            "git init -q; git config user.name test; git config user.email test@example.com",
        );
        for (number, text) in (1..).zip(texts) {
            fs::write(place.path("linux/main.c"), format!("{text}\n")).unwrap();
            place.shell(&format!(
                "git add .; git commit -q --allow-empty -m {number}; git tag {number}"
            ));
        }
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-ec", script])
            .current_dir(self.path("linux"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).into()
    }

    fn open(&self, tree: &str, recipe: Recipe) -> Result<Builder, Error> {
        let recipe = Recipe {
            cache: self.path("cache"),
            cache_bytes: 1 << 30,
            ..recipe
        };
        Builder::open(Repository::open(&self.path(tree))?, recipe)
    }

    fn builder(&self) -> Builder {
        self.open("linux", Recipe::default()).unwrap()
    }
}

fn build(builder: &Builder, revision: &str) -> Result<Built, Error> {
    builder.build(&builder.history.commit(revision)?.into(), UNWATCHED)
}

fn kernel(builder: &Builder, revision: &str) -> KeptKernel {
    match build(builder, revision).unwrap() {
        Built::Kernel(kernel) => kernel,
        Built::Broken(broken) => panic!("{broken:?}"),
    }
}

fn image(builder: &Builder, revision: &str) -> String {
    fs::read_to_string(kernel(builder, revision).image_path()).unwrap()
}

fn refusal<T>(result: Result<T, Error>) -> String {
    result.map(drop).unwrap_err().to_string()
}

#[test]
fn a_dirty_shallow_partial_or_linked_checkout_is_only_read() {
    let place = Place::with(&["one", "two", "three"]);
    place.shell(
        "git config uploadpack.allowFilter true; git worktree add -q ../linked 3
        git clone -q --depth 2 file://$PWD ../shallow; git clone -q --filter=blob:none file://$PWD ../partial
        echo mine >main.c; echo staged >new.c; git add new.c; mkdir below",
    );
    let everything =
        || place.shell("cd ..; find linux linked shallow partial -printf '%p %T@ %s\\n'");
    let before = everything();
    for tree in ["linux", "linux/below", "linked", "shallow", "partial"] {
        let builder = place.open(tree, Recipe::default()).unwrap();
        let series = builder.history.series("HEAD~..HEAD").unwrap();
        assert_eq!(
            Vec::from_iter(series.iter().map(|commit| &*commit.subject)),
            ["2", "3"]
        );
        assert_eq!(
            builder
                .history
                .repository
                .has_changes_beyond(&series[1].hash),
            tree.starts_with("linux")
        );
        assert_eq!(
            ["HEAD~", "HEAD"].map(|revision| image(&builder, revision)),
            ["two\n", "three\n"]
        );
        drop(builder);
        fs::remove_dir_all(place.path("cache")).unwrap();
    }
    assert_eq!(everything(), before);
    let shallow = place.open("shallow", Recipe::default()).unwrap();
    assert!(refusal(shallow.history.series("HEAD~2..")).contains("git fetch --deepen"));
}

#[test]
fn a_kernel_is_kept_by_what_went_into_it() {
    let place = Place::with(&["one", "one", "// why\none", "two"]);
    let builder = place.builder();
    let [first, reworded, remarked, other] = ["1", "2", "3", "4"].map(|tag| kernel(&builder, tag));
    assert_eq!(first.image_path(), reworded.image_path());
    assert!(first.code() == remarked.code() && first.code() != other.code());
    let recipe = Recipe {
        settings: vec!["PLAIN=y".parse().unwrap()],
        ..Recipe::default()
    };
    let commit = builder.history.commit("1").unwrap().into();
    assert!(
        place
            .open("linux", recipe)
            .unwrap()
            .kept(&commit)
            .unwrap()
            .is_none()
    );
    fs::write(first.image_path(), "damaged").unwrap();
    assert_eq!(image(&builder, "1"), "one\n");
}

#[test]
fn a_stopped_or_failed_build_leaves_nothing_that_a_later_one_would_take() {
    let place = Place::with(&["one", "broken", "full"]);
    let (builder, is_compiling) = (place.builder(), Cell::new(false));
    fs::write(place.path("pause"), "").unwrap();
    let watch = Watch {
        tell: &|progress| is_compiling.set(format!("{progress:?}").contains("compiled: 1")),
        should_stop: &|| is_compiling.get(),
    };
    let stopped = builder.build(&builder.history.commit("1").unwrap().into(), watch);
    assert!(matches!(stopped, Err(Error::Interrupted)));
    fs::remove_file(place.path("pause")).unwrap();
    assert_eq!(image(&builder, "1"), "one\n");

    let Built::Broken(broken) = build(&builder, "2").unwrap() else {
        panic!("it built");
    };
    assert_eq!(broken.first_error, "main.c:1: error: broken");
    assert!(
        fs::read_to_string(broken.log)
            .unwrap()
            .contains("CC      main.o")
    );
    for _ in 0..2 {
        assert!(refusal(build(&builder, "3")).contains("No space left"));
    }
}

#[test]
fn a_users_configuration_gains_only_what_the_guest_lacks_and_a_set_must_hold() {
    let place = Place::with(&["one"]);
    fs::write(
        place.path("linux/.config"),
        "CONFIG_TMPFS=y\nCONFIG_UNIX=m\nCONFIG_LOCALVERSION_AUTO=y\n",
    )
    .unwrap();
    let added = Vec::from_iter(
        kernel(&place.builder(), "1")
            .added()
            .iter()
            .map(ToString::to_string),
    );
    let has = |setting: &str| added.contains(&format!("CONFIG_{setting}"));
    assert!(
        ["PROC_FS=y", "UNIX=y", "LOCALVERSION_AUTO=n"].map(has) == [true; 3] && !has("TMPFS=y"),
        "{added:?}"
    );
    let check = |setting: &str| {
        let settings = vec![setting.parse().unwrap()];
        let builder = place.open(
            "linux",
            Recipe {
                settings,
                ..Recipe::default()
            },
        )?;
        builder.check(&[&builder.history.commit("1")?], UNWATCHED)
    };
    assert!(check("plain=y").is_ok() && check("DEEP=n").is_ok());
    assert!(refusal(check("DEEP=y")).contains("makes it n. See Kconfig"));
    assert!(refusal(check("DEEPER=n")).contains("no such option"));
}

#[test]
fn a_missing_compiler_is_named_with_its_package_before_the_cache_is_touched() {
    let place = Place::with(&["one"]);
    let make = vec!["CC=gcc-3".into()];
    assert!(
        refusal(place.open(
            "linux",
            Recipe {
                make,
                ..Recipe::default()
            }
        ))
        .contains("apt install gcc-3")
    );
    assert!(!place.path("cache").exists());
}

#[test]
fn the_users_command_must_leave_a_kernel_of_its_own_each_time() {
    let place = Place::with(&["one", "two"]);
    let command = Some(r#"grep -q two main.c || cp main.c "$BOOTBENCH_BUILD/vmlinuz""#.into());
    let builder = place
        .open(
            "linux",
            Recipe {
                command,
                ..Recipe::default()
            },
        )
        .unwrap();
    assert_eq!(image(&builder, "1"), "one\n");
    let second = build(&builder, "2").unwrap();
    assert!(
        matches!(&second, Built::Broken(broken) if broken.first_error.contains("left no kernel"))
    );
}

#[test]
fn a_range_or_two_ends_that_cannot_be_meant_are_refused_with_the_next_step() {
    let place = Place::with(&["one", "two", "three"]);
    place.shell("git checkout -q 1; git commit -q --allow-empty -m aside; git tag aside");
    let history = &place.builder().history;
    for (range, advice) in [
        ("3", "3..HEAD"),
        ("3..1", "the older one first"),
        ("aside...3", "two dots"),
        ("1..nothing", "check its spelling"),
        ("--all", "check its spelling"),
    ] {
        assert!(refusal(history.series(range)).contains(advice), "{range}");
    }
    assert_eq!(history.series("aside..3").unwrap()[0].subject, "1");
    let between =
        |ends: [&str; 2]| history.between(&history.commit(ends[0])?, &history.commit(ends[1])?);
    assert!(refusal(between(["3", "1"])).contains("the older one first"));
    assert!(refusal(between(["aside", "3"])).contains("merge base"));
    assert!(refusal(Repository::open(Path::new("/proc"))).contains("--tree"));
}

#[test]
fn the_suspects_of_a_function_are_the_commits_that_changed_it() {
    let file = |read: &str, dup: &str| {
        format!(
            "int vfs_read(void)\n{{\nout:\n\t{read};\n}}\n\nSYSCALL_DEFINE1(dup, int, fd)\n{{\n\t{dup};\n}}"
        )
    };
    let texts = [file("a", "a"), file("b", "a"), file("b", "b")];
    let place = Place::with(&texts.each_ref().map(String::as_str));
    let history = &place.builder().history;
    let [first, second, third] = ["1", "2", "3"].map(|tag| history.commit(tag).unwrap());
    let mut suspects = Suspects::new(history, [&first, &third]);
    let files = suspects
        .look_into(&["vfs_read", "sys_dup", "[user]"], &["../generated.h"])
        .unwrap();
    assert_eq!(suspects.of_files(&files).len(), 2);
    assert_eq!(suspects.of_name(&files, "vfs_read"), [&*second.hash].into());
    assert_eq!(suspects.of_name(&files, "sys_dup"), [&*third.hash].into());
}
