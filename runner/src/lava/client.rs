//! LAVA's REST interface. The token goes to the server that the user named and nowhere else:
//! redirects are not followed, and no text from outside is shown with the token in it.

use std::net::IpAddr;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::error::RunError;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const REPLY_LIMIT: Duration = Duration::from_secs(60);
const LARGEST_REPLY: u64 = 512 << 20;

/// Has no `Debug` and no `Display`, on purpose.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic()))
            .then(|| Self(text.into()))
    }
}

pub enum Fault {
    /// Worth trying again: no connection, a time-out, a 5xx reply.
    Passing(String),
    Final(RunError),
}

#[derive(Debug, Deserialize)]
pub struct Job {
    pub id: u64,
    pub state: String,
    pub health: String,
    pub description: Option<String>,
    pub actual_device: Option<String>,
}

pub struct Client {
    agent: Agent,
    pub url: String,
    token: Token,
    /// The token would cross a network unencrypted.
    pub exposed: bool,
}

impl Client {
    pub fn new(url: &str, token: Option<Token>) -> Result<Self, RunError> {
        let token = token.ok_or_else(|| RunError::bad_input("submitting jobs needs a token"))?;
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        // The URL is not repeated here: it may hold a password.
        let uri = uri.filter(|uri| !url.contains('@') && uri.query().is_none()).ok_or_else(|| {
            RunError::bad_input("--lava takes the server's plain http or https URL, with no user name or token in it")
        })?;
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let local = host == "localhost"
            || host
                .parse::<IpAddr>()
                .is_ok_and(|address| address.is_loopback());
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let _installed_already = rustls::crypto::ring::default_provider().install_default();
        let mut config = Agent::config_builder()
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_LIMIT))
            .timeout_global(Some(REPLY_LIMIT))
            .tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::PlatformVerifier)
                    .build(),
            );
        if local {
            config = config.proxy(None);
        }
        let url = url
            .trim_end_matches('/')
            .trim_end_matches("/RPC2")
            .trim_end_matches("/api/v0.2");
        Ok(Self {
            agent: config.build().into(),
            url: url.into(),
            token,
            exposed: !local && uri.scheme_str() == Some("http"),
        })
    }

    pub fn submit(&self, definition: &str) -> Result<u64, Fault> {
        #[derive(Deserialize)]
        struct Submitted {
            job_ids: [u64; 1],
        }
        let request = self
            .agent
            .post(self.address("jobs/"))
            .header("Authorization", self.authorisation());
        let reply = request
            .content_type("application/json")
            .send(json!({ "definition": definition }).to_string());
        self.parse::<Submitted>(self.text(reply)?)
            .map(|submitted| submitted.job_ids[0])
    }

    /// The newest job of that name.
    pub fn find(&self, name: &str) -> Result<Option<u64>, Fault> {
        #[derive(Deserialize)]
        struct Page {
            results: Vec<Job>,
        }
        let page: Page =
            self.parse(self.get(&format!("jobs/?description={name}&ordering=-id"))?)?;
        Ok(page
            .results
            .iter()
            .find(|job| job.description.as_deref() == Some(name))
            .map(|job| job.id))
    }

    /// `None` if the server knows no such job.
    pub fn job(&self, id: u64) -> Result<Option<Job>, Fault> {
        self.get(&format!("jobs/{id}/"))?
            .map(|text| self.parse(Some(text)))
            .transpose()
    }

    /// Empty for a job that never ran.
    pub fn log(&self, id: u64) -> Result<String, Fault> {
        Ok(self.get(&format!("jobs/{id}/logs/"))?.unwrap_or_default())
    }

    pub fn cancel(&self, id: u64) -> Result<(), Fault> {
        self.get(&format!("jobs/{id}/cancel/")).map(drop)
    }

    fn address(&self, path: &str) -> String {
        format!("{}/api/v0.2/{path}", self.url)
    }

    fn authorisation(&self) -> String {
        format!("Token {}", self.token.0)
    }

    fn get(&self, path: &str) -> Result<Option<String>, Fault> {
        self.text(
            self.agent
                .get(self.address(path))
                .header("Authorization", self.authorisation())
                .call(),
        )
    }

    /// `None` for 404.
    fn text(&self, reply: Result<Response<Body>, ureq::Error>) -> Result<Option<String>, Fault> {
        let redacted = |text: &str| text.replace(&self.token.0, "(token)");
        let passing = |error: ureq::Error| Fault::Passing(redacted(&error.to_string()));
        let refusal = |message: String| Err(Fault::Final(RunError::BadInput(message)));
        let mut reply = reply.map_err(passing)?;
        let body = reply
            .body_mut()
            .with_config()
            .limit(LARGEST_REPLY)
            .read_to_vec()
            .map_err(passing)?;
        let (status, text) = (reply.status(), redacted(&String::from_utf8_lossy(&body)));
        match status.as_u16() {
            200..=299 => Ok(Some(text)),
            404 => Ok(None),
            408 | 429 | 500.. => Err(Fault::Passing(format!("it answered {status}"))),
            300..=399 => {
                let location = reply
                    .headers()
                    .get("location")
                    .and_then(|value| value.to_str().ok());
                refusal(format!(
                    "{} redirects to {}, and the token is not sent on; if you trust that server, give it to --lava",
                    self.url,
                    redacted(location.unwrap_or("nowhere"))
                ))
            }
            401 | 403 => refusal(format!(
                "LAVA refused the token ({}); check LAVA_TOKEN or --token-file",
                reason(&text)
            )),
            _ => refusal(format!(
                "LAVA refused the job ({}); check --device-type and the job, which --print-jobs shows",
                reason(&text)
            )),
        }
    }

    fn parse<T: DeserializeOwned>(&self, text: Option<String>) -> Result<T, Fault> {
        match text {
            // A proxy's maintenance page can come with status 200.
            Some(text) => serde_json::from_str(&text)
                .map_err(|_| Fault::Passing("its answer is not LAVA's".into())),
            None => Err(Fault::Final(RunError::BadInput(format!(
                "{} has no LAVA interface; check --lava",
                self.url
            )))),
        }
    }
}

fn reason(reply: &str) -> String {
    let fields: Value = serde_json::from_str(reply).unwrap_or_default();
    let text = fields["message"]
        .as_str()
        .or(fields["detail"].as_str())
        .unwrap_or(reply);
    format!("{text:.300}")
}
