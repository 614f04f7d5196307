//! Reads git's patches, as `-U0` writes them.

/// The options that make git print what `patches` reads, whatever the user's settings.
pub(crate) const OPTIONS: [&str; 10] = [
    "--patch",
    "--unified=0",
    "--inter-hunk-context=0",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--format=%x00%H",
];

/// What one commit did to one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    /// Empty in the difference of two commits.
    pub commit: String,
    pub path: String,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hunk {
    /// The line that begins the function around it.
    pub heading: String,
    /// The lines that went and those that came, each with its number on its own side.
    pub sides: [Vec<(u32, String)>; 2],
}

pub fn patches(text: &str) -> Vec<Patch> {
    let (mut all, mut commit) = (Vec::<Patch>::new(), "");
    let mut lines = text.lines().filter(|line| !line.starts_with('\\'));
    while let Some(line) = lines.next() {
        if let Some(hash) = line.strip_prefix('\0') {
            commit = hash;
        } else if let Some(old) = line.strip_prefix("--- ") {
            let new = lines.next().and_then(|line| line.strip_prefix("+++ b/"));
            let path = new.or(old.strip_prefix("a/")).unwrap_or(old);
            all.push(Patch {
                commit: commit.into(),
                path: path.trim_end_matches('\t').into(),
                hunks: Vec::new(),
            });
        } else if let (Some((ranges, heading)), Some(patch)) = (hunk_header(line), all.last_mut()) {
            // By their number, since a line that went may itself look like a header.
            let sides = ranges.map(|(first, count)| {
                let numbered = (first..first.saturating_add(count)).zip(lines.by_ref());
                let texts =
                    numbered.map(|(number, line)| (number, line.get(1..).unwrap_or_default()));
                texts.map(|(number, text)| (number, text.into())).collect()
            });
            let heading = heading.into();
            patch.hunks.push(Hunk { heading, sides });
        }
    }
    all
}

/// `@@ -FIRST,COUNT +FIRST,COUNT @@ HEADING`
fn hunk_header(line: &str) -> Option<([(u32, u32); 2], &str)> {
    let (ranges, heading) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = ranges.split_once(" +")?;
    let range = |text: &str| {
        let (first, count) = text.split_once(',').unwrap_or((text, "1"));
        Some((first.parse().ok()?, count.parse().ok()?))
    };
    Some(([range(old)?, range(new)?], heading.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_looks_like_a_header_stays_a_line() {
        let text = "\0abc\n\ndiff --git a/a b.c b/a b.c\n--- a/a b.c\t\n+++ b/a b.c\t\n\
            @@ -3 +3,2 @@ int f(void)\n--- i;\n\\ No newline at end of file\n+++ i;\n+@@ -1 +1 @@\n\
            --- a/gone.h\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n";
        let [changed, gone] = &patches(text)[..] else {
            panic!("{:?}", patches(text));
        };
        assert_eq!((&*changed.commit, &*changed.path), ("abc", "a b.c"));
        let hunk = Hunk {
            heading: "int f(void)".into(),
            sides: [
                vec![(3, "-- i;".into())],
                vec![(3, "++ i;".into()), (4, "@@ -1 +1 @@".into())],
            ],
        };
        assert_eq!(changed.hunks, [hunk]);
        assert_eq!((&*gone.path, gone.hunks[0].sides[1].len()), ("gone.h", 0));
    }
}
