//! Naming installed machines, and `bootbench restore`.

use std::path::Path;

use bootbench_runner::Address;

use crate::ending::{Exit, Failure};
use crate::notice::Notice;
use crate::user::User;

/// The machines that `--ssh`, `--ssh-config` and `--here` name.
pub fn addresses(
    hosts: &[String],
    config: Option<&Path>,
    here: bool,
) -> Result<Vec<Address>, Failure> {
    if here && !rustix::process::geteuid().is_root() {
        return Err(Failure::bad_input("--here needs root; run it with sudo"));
    }
    if let Some(file) = config.filter(|file| !file.exists()) {
        let file = file.display();
        return Err(Failure::bad_input(format!(
            "--ssh-config {file} does not exist"
        )));
    }
    let is_odd = |c: char| c.is_whitespace() || c.is_control();
    let is_bad = |host: &&String| host.is_empty() || host.starts_with('-') || host.contains(is_odd);
    if let Some(host) = hosts.iter().find(is_bad) {
        return Err(Failure::bad_input(format!(
            "--ssh {host:?} is no host; give [USER@]HOST, and put ssh's options in its configuration"
        )));
    }
    let remote = hosts.iter().map(|host| Address::Ssh {
        host: host.clone(),
        config: config.map(Path::to_owned),
    });
    Ok(remote.chain(here.then_some(Address::Here)).collect())
}

/// Takes back what any run has changed on these machines. One that fails does not keep the others
/// from being restored.
pub fn restore(addresses: &[Address], user: &dyn User) -> Exit {
    let mut exit = Exit::Done;
    for address in addresses {
        let machine = address.name();
        user.tell(match bootbench_runner::restore(address) {
            Ok(run) => Notice::Restored { machine, run },
            Err(error) => {
                exit = Exit::HostFailed;
                Notice::NotRestored(error.to_string())
            }
        });
    }
    exit
}
