//! Reads a LAVA job's log, and cuts the console's lines in it into boots.

use yaml_rust2::{Yaml, YamlLoader};

#[derive(Debug, Default, PartialEq)]
pub struct JobLog {
    /// The console of each boot that LAVA began, in order.
    pub consoles: Vec<String>,
    /// Why LAVA gave the job up.
    pub error: Option<String>,
    /// The job ended while fetching a file.
    pub ended_in_download: bool,
}

impl JobLog {
    /// Each line is a YAML list of one entry. A line that is not costs only itself.
    pub fn parse(text: &str) -> Self {
        let mut log = Self::default();
        let mut deploying = true;
        for line in text.lines() {
            let Some(entry) = YamlLoader::load_from_str(line)
                .ok()
                .and_then(|documents| documents.into_iter().next())
            else {
                continue;
            };
            let entry = if entry.is_array() { &entry[0] } else { &entry };
            match (entry["lvl"].as_str(), &entry["msg"]) {
                (Some("target" | "feedback"), Yaml::String(text)) if !deploying => {
                    log.add_console_line(text)
                }
                (Some("info"), Yaml::String(text)) => match started_action(text) {
                    Some(action) if action.contains("deploy") => deploying = true,
                    Some(action) if deploying && !["validate", "finalize"].contains(&action) => {
                        deploying = false;
                        log.consoles.push(String::new());
                    }
                    _ => {}
                },
                (Some("results"), result) if result["case"].as_str() == Some("job") => {
                    log.error = result["error_msg"].as_str().map(String::from);
                }
                _ => {}
            }
        }
        let signs = [
            "Resource unavailable",
            "Unable to download",
            "Unable to get",
            "Download finished",
        ];
        log.ended_in_download = deploying
            && log
                .error
                .as_ref()
                .is_some_and(|error| signs.iter().any(|sign| error.contains(sign)));
        log
    }

    fn add_console_line(&mut self, line: &str) {
        let is_banner = |line: &str| line.contains("bootbench ") && line.contains(" on Linux ");
        // A template may boot again without deploying again.
        if is_banner(line)
            && self
                .consoles
                .last()
                .is_some_and(|console| console.lines().any(is_banner))
        {
            self.consoles.push(String::new());
        }
        if let Some(console) = self.consoles.last_mut() {
            console.push_str(line);
            console.push('\n');
        }
    }
}

/// The name in `start: 4 deployimages (timeout 00:05:00)`. Sub-actions have dotted numbers.
fn started_action(message: &str) -> Option<&str> {
    let mut words = message.strip_prefix("start: ")?.split(' ');
    words.next()?.parse::<u32>().ok()?;
    words.next()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(entries: &[(&str, &str)]) -> JobLog {
        let lines = entries.iter().map(|(level, message)| {
            format!("- {{\"dt\": \"x\", \"lvl\": \"{level}\", \"msg\": {message}}}\n")
        });
        JobLog::parse(&lines.collect::<String>())
    }

    #[test]
    fn each_boot_gets_its_own_console_even_if_it_is_silent() {
        let log = log(&[
            ("info", r#""start: 1 deployimages (timeout 00:05:00)""#),
            ("info", r#""start: 1.1 download-retry""#),
            (
                "results",
                r#"{"case": "http-download", "extra": {"size": ! "330869"}}"#,
            ),
            ("info", r#""start: 2 boot-image-retry""#),
            ("target", r#""5 \xB5s""#),
            ("target", r#""torn"#),
            ("info", r#""start: 3 lava-test-monitor-retry""#),
            ("feedback", r#""last""#),
            ("info", r#""start: 4 deployimages""#),
            ("info", r#""start: 5 boot-image-retry""#),
            (
                "results",
                r#"{"case": "job", "error_msg": "Connection closed"}"#,
            ),
        ]);
        assert_eq!(log.consoles, ["5 µs\nlast\n", ""]);
        assert_eq!(
            (log.error.as_deref(), log.ended_in_download),
            (Some("Connection closed"), false)
        );
    }

    #[test]
    fn a_failed_download_is_no_boot() {
        let log = log(&[
            ("info", r#""start: 1 deployimages""#),
            ("info", r#""start: 4 finalize""#),
            (
                "results",
                r#"{"case": "job", "error_msg": "Unable to download 'x'"}"#,
            ),
        ]);
        assert!(log.consoles.is_empty() && log.ended_in_download);
    }
}
