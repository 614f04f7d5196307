//! Requests to a LAVA server that outlast its outages.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::client::{Client, Fault};
use crate::error::RunError;
use crate::event::Observer;

/// Polling slows down as a wait grows long, to spare a busy lab.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// How long an outage may last: briefly if the server has never answered, else through a restart.
const OUTAGE_AT_FIRST: Duration = Duration::from_secs(3);
const OUTAGE_LATER: Duration = Duration::from_secs(15 * 60);

pub struct Server {
    pub client: Client,
    pub has_answered: bool,
}

impl Server {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            has_answered: false,
        }
    }

    /// Repeats a request until it gets an answer or the outage has lasted too long.
    pub fn ask<T>(
        &mut self,
        request: impl Fn(&Client) -> Result<T, Fault>,
        observer: Observer,
    ) -> Result<T, RunError> {
        let (began, mut told) = (Instant::now(), false);
        let limit = match self.has_answered {
            true => OUTAGE_LATER,
            false => OUTAGE_AT_FIRST,
        };
        loop {
            observer.check_interrupt()?;
            match request(&self.client) {
                Ok(answer) => {
                    self.has_answered = true;
                    return Ok(answer);
                }
                Err(Fault::Final(error)) => return Err(error),
                Err(Fault::Passing(cause)) if began.elapsed() > limit => {
                    return Err(RunError::Host(format!(
                        "the LAVA server {} is unreachable: {cause}; the same command takes up any submitted jobs",
                        self.client.url
                    )));
                }
                Err(Fault::Passing(cause)) if self.has_answered && !told => {
                    told = true;
                    observer.notice(&format!("waiting for the LAVA server: {cause}"));
                }
                Err(Fault::Passing(_)) => {}
            }
            pause(began.elapsed() / 4, observer)?;
        }
    }

    pub fn cancel(&self, id: u64) -> Result<(), RunError> {
        self.client.cancel(id).map_err(|fault| match fault {
            Fault::Final(error) => error,
            Fault::Passing(cause) => RunError::Host(format!(
                "cannot cancel job {id}: {cause}; cancel it on LAVA's page"
            )),
        })
    }
}

/// Sleeps for `wanted`, within the shortest and the longest pause.
pub fn pause(wanted: Duration, observer: Observer) -> Result<(), RunError> {
    let began = Instant::now();
    while began.elapsed() < wanted.clamp(PAUSES.0, PAUSES.1) {
        observer.check_interrupt()?;
        sleep(Duration::from_millis(100));
    }
    Ok(())
}
