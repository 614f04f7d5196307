//! A machine over time: its session is opened again whenever it has been lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::reply::Reply;
use super::session::{Address, Fault, Request, Session};

const PAUSE: Duration = Duration::from_millis(500);
/// For a login, which a machine that is starting up can be slow to finish.
const LOGIN: Duration = Duration::from_secs(300);

pub struct Link {
    pub address: Address,
    session: Option<Session>,
    /// Once it is set, every request fails at once.
    pub stop: Arc<AtomicBool>,
}

impl Link {
    pub fn to(address: &Address) -> Self {
        Self {
            address: address.clone(),
            session: None,
            stop: Arc::default(),
        }
    }

    pub fn session(&mut self) -> Result<&mut Session, Fault> {
        let began = Instant::now();
        let stop = || self.stop.load(Ordering::Relaxed) || began.elapsed() > LOGIN;
        let session = match self.session.take() {
            Some(session) => session,
            None => Session::open(&self.address, &stop)?,
        };
        Ok(self.session.insert(session))
    }

    pub fn ask(&mut self, request: &Request) -> Result<Reply, Fault> {
        let stop = self.stop.clone();
        let reply = (self.session()?).ask(request, &|| stop.load(Ordering::Relaxed));
        reply.inspect_err(|_| self.session = None)
    }

    /// Repeats `attempt` for as long as the connection is lost, up to `patience`.
    pub fn persist<T>(
        &mut self,
        patience: Duration,
        mut attempt: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let began = Instant::now();
        loop {
            match attempt(self) {
                Err(Fault::Lost(_))
                    if began.elapsed() < patience && !self.stop.load(Ordering::Relaxed) =>
                {
                    sleep(PAUSE);
                }
                ended => return ended,
            }
        }
    }
}
