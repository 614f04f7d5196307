//! A LAVA lab, from the options that name it and from a plan's file.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::{env, fs};

use bootbench_record::plan::Lab;
use bootbench_runner::{LabAccess, LavaTarget, TimeLimits, Token};

use crate::ending::Failure;
use crate::request::Request;

const TOKEN_VARIABLE: &str = "LAVA_TOKEN";

pub struct WantedLab {
    pub url: String,
    /// This and the template are the plan's where they are not given.
    pub device_type: Option<String>,
    pub job_template: Option<PathBuf>,
    /// Without one, the token comes from the environment.
    pub token_file: Option<PathBuf>,
    /// Where this process serves the files.
    pub serve: Option<SocketAddr>,
    /// Where the workers find them, if not at `serve`.
    pub files_url: Option<String>,
    /// The user submits the jobs, so no token is needed.
    pub hands_over: bool,
    /// Asked after an interrupt, with the jobs that are still open.
    pub should_cancel: fn(&[u64]) -> bool,
}

impl WantedLab {
    pub(super) fn open(
        self,
        request: &mut Request,
        limits: TimeLimits,
    ) -> Result<LavaTarget, Failure> {
        let planned = request.forget_target();
        let planned = planned.as_ref().and_then(|target| target.lab());
        let device_type = (self.device_type.clone())
            .or_else(|| Some(planned?.device_type.clone()))
            .ok_or_else(|| Failure::bad_input("--lava needs a --device-type, such as qemu"))?;
        let lab = Lab {
            device_type,
            job_template: (self.job_template.clone()).or_else(|| planned?.job_template.clone()),
        };
        let access = LabAccess {
            files_url: self.files_url()?,
            token: (!self.hands_over).then(|| self.token()).transpose()?,
            url: self.url,
            serve: self.serve,
            should_cancel: self.should_cancel,
        };
        Ok(LavaTarget {
            lab,
            access,
            limits,
            hands_over: self.hands_over,
        })
    }

    fn files_url(&self) -> Result<String, Failure> {
        let is_reachable =
            |address: &SocketAddr| !address.ip().is_unspecified() && address.port() != 0;
        let served = (self.serve.filter(is_reachable)).map(|address| format!("http://{address}"));
        self.files_url.clone().or(served).ok_or_else(|| {
            Failure::bad_input("LAVA's workers fetch the kernel themselves; give --serve an IP:PORT of this machine that they can reach, or --files-url")
        })
    }

    fn token(&self) -> Result<Token, Failure> {
        let text = match &self.token_file {
            Some(path) => fs::read_to_string(path).map_err(|error| {
                Failure::bad_input(format!("cannot read {}: {error}", path.display()))
            })?,
            None => env::var(TOKEN_VARIABLE).unwrap_or_default(),
        };
        Token::new(&text).ok_or_else(|| {
            Failure::bad_input(format!("no usable token; put one, and nothing else, in {TOKEN_VARIABLE} or in a --token-file"))
        })
    }
}
