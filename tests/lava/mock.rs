//! A stand-in for LAVA's REST interface, on loopback. The test decides what each job's log is.
#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

pub const TOKEN: &str = "s3cret-of-the-lab";

#[derive(Default)]
pub struct Lab {
    /// Definitions; a job's id is its index plus one.
    pub jobs: Vec<String>,
    /// Of the jobs that have finished.
    pub logs: Vec<String>,
    pub cancelled: Vec<usize>,
    pub requests: usize,
    /// Every third request gets a 502, after it has taken effect.
    pub flaky: bool,
    pub redirect: Option<String>,
}

pub struct Mock {
    pub url: String,
    server: Arc<Server>,
    lab: Arc<Mutex<Lab>>,
}

impl Mock {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let mock = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            lab: Arc::default(),
        };
        let lab = mock.lab.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let mut lab = lab.lock().unwrap();
                let (status, body) = lab.answer(&mut request);
                let status = if lab.flaky && lab.requests.is_multiple_of(3) {
                    502
                } else {
                    status
                };
                let location =
                    Header::from_bytes("Location", lab.redirect.as_deref().unwrap_or("/")).unwrap();
                let _client_was_killed = request.respond(
                    Response::from_string(body)
                        .with_status_code(status)
                        .with_header(location),
                );
            }
        });
        mock
    }

    pub fn lab(&self) -> MutexGuard<'_, Lab> {
        self.lab.lock().unwrap()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Lab {
    fn answer(&mut self, request: &mut Request) -> (u16, String) {
        self.requests += 1;
        let sent = request
            .headers()
            .iter()
            .find(|header| header.field.equiv("Authorization"));
        let sent = sent
            .map(|header| header.value.to_string())
            .unwrap_or_default();
        if self.redirect.is_some() {
            return (302, String::new());
        } else if sent != format!("Token {TOKEN}") {
            return (
                403,
                json!({ "detail": format!("Invalid: {sent}") }).to_string(),
            );
        }
        let url = request
            .url()
            .trim_start_matches("/api/v0.2/jobs/")
            .to_string();
        match url.split_once('/').map(|(id, rest)| (id.parse::<usize>().unwrap(), rest)) {
            None if url.is_empty() => self.submit(serde_json::from_reader(request.as_reader()).unwrap()),
            None => (200, json!({ "results": (1..=self.jobs.len()).map(|id| self.job(id)).collect::<Vec<_>>() }).to_string()),
            Some((id, "logs/")) => (200, self.logs[id - 1].clone()),
            Some((id, "cancel/")) => {
                self.cancelled.push(id);
                (200, "{}".into())
            }
            Some((id, _)) => (200, self.job(id).to_string()),
        }
    }

    fn submit(&mut self, body: Value) -> (u16, String) {
        let definition = body["definition"].as_str().unwrap();
        if !definition.contains("device_type: \"qemu\"") {
            return (
                400,
                json!({ "message": "Device type is unavailable" }).to_string(),
            );
        }
        self.jobs.push(definition.into());
        (201, json!({ "job_ids": [self.jobs.len()] }).to_string())
    }

    fn job(&self, id: usize) -> Value {
        let name = self.jobs[id - 1]
            .lines()
            .find_map(|line| line.strip_prefix("job_name: "))
            .unwrap();
        let state = if id <= self.logs.len() {
            "Finished"
        } else {
            "Running"
        };
        let device = format!("device-{id}");
        json!({ "id": id, "description": name.trim_matches('"'), "state": state, "health": "Complete", "actual_device": device })
    }
}
