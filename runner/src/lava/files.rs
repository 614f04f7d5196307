//! The files that a LAVA worker fetches, and the small server that can offer them.

use std::collections::HashSet;
use std::fs::File;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bootbench_record::hash::sha256;
use serde::Serialize;
use tiny_http::{Method, Request, Response, Server};

use crate::error::RunError;
use crate::experiment::Experiment;
use crate::store::Store;

#[derive(Serialize)]
pub struct Download {
    pub url: String,
    pub sha256: String,
}

pub struct Downloads {
    folder: PathBuf,
    names: HashSet<String>,
    pub initramfs: Download,
    /// For each of the plan's kernels.
    pub kernels: Vec<Download>,
    pub dtbs: Vec<Option<Download>>,
}

/// Where in a run folder they lie.
pub fn folder(store: &Store) -> PathBuf {
    store.folder().root().join("files")
}

impl Downloads {
    /// Writes the files into the run folder. Names hold hashes, so a stale copy cannot be booted.
    pub fn write(experiment: &Experiment, store: &Store, base_url: &str) -> Result<Self, RunError> {
        let folder = folder(store);
        store.create(&folder)?;
        let mut names = HashSet::new();
        let mut offer = |kind: &str, bytes: &[u8]| {
            let sha256 = sha256(bytes);
            let name = format!("{}-{kind}", &sha256[..16]);
            store.put(&folder.join(&name), bytes)?;
            let url = format!("{}/{name}", base_url.trim_end_matches('/'));
            names.insert(name);
            Ok::<_, RunError>(Download { url, sha256 })
        };
        let initramfs = experiment
            .initramfs(experiment.orders())?
            .to_bytes()
            .map_err(RunError::bad_input)?;
        let initramfs = offer("initramfs.cpio.gz", &initramfs)?;
        let (mut kernels, mut dtbs) = (Vec::new(), Vec::new());
        for kernel in &experiment.kernels {
            kernels.push(offer("kernel", kernel.image())?);
            dtbs.push(
                experiment
                    .device_tree(kernel)?
                    .map(|bytes| offer("board.dtb", &bytes))
                    .transpose()?,
            );
        }
        Ok(Self {
            folder,
            names,
            initramfs,
            kernels,
            dtbs,
        })
    }
}

/// Serves the offered files, and nothing else, until it is dropped.
pub struct FileServer(Arc<Server>);

impl FileServer {
    pub fn start(address: SocketAddr, downloads: &Downloads) -> Result<Self, RunError> {
        let server = Server::http(address).map_err(|error| {
            RunError::BadInput(format!("cannot serve on {address}: {error}; give --serve a free port on an address of this machine"))
        })?;
        let server = Arc::new(server);
        let (listener, folder, names) = (
            server.clone(),
            downloads.folder.clone(),
            downloads.names.clone(),
        );
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                let name = request
                    .url()
                    .rsplit('/')
                    .next()
                    .filter(|name| names.contains(*name));
                let path = name.map(|name| folder.join(name));
                // One slow worker must not hold up the others.
                std::thread::spawn(move || answer(request, path.as_deref()));
            }
        });
        Ok(Self(server))
    }
}

impl Drop for FileServer {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

fn answer(request: Request, path: Option<&Path>) {
    let reading = matches!(request.method(), Method::Get | Method::Head);
    // A download that breaks off shows in the job's log.
    let _the_workers_to_report = match path
        .filter(|_| reading)
        .and_then(|path| File::open(path).ok())
    {
        // LAVA checks the download against the length, so it must be sent.
        Some(file) => request.respond(Response::from_file(file).with_chunked_threshold(usize::MAX)),
        None => request.respond(Response::empty(404)),
    };
}
