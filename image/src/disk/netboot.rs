//! A folder to serve by TFTP or HTTP, with an entry per variant for iPXE and for PXELINUX.

use std::fs;
use std::path::Path;

use super::entry::{Entry, file_names};
use super::{DiskError, Ingredients, add_drivers};

const MENU: &str = "boot.ipxe";
const MARK: &str = "# Written by bootbench.";
/// With no choice made by then, the baseline boots.
const MENU_SECONDS: u32 = 5;

/// PXELINUX's own files, where Debian and others install them.
const PXELINUX: [(&str, [&str; 2]); 2] = [
    ("pxelinux.0", ["/usr/lib/PXELINUX", "/usr/share/syslinux"]),
    (
        "ldlinux.c32",
        ["/usr/lib/syslinux/modules/bios", "/usr/share/syslinux"],
    ),
];

/// Returns whether PXELINUX itself was found on this host, and copied too.
pub fn write_netboot(ingredients: &Ingredients, out: &Path) -> Result<bool, DiskError> {
    check_free(out)?;
    let entries = entries(ingredients)?;
    let early = ingredients.early_archive()?;
    let kernels = ingredients.for_each_kernel(|index, mut initramfs| {
        let kernel = &ingredients.kernels[index];
        add_drivers(&mut initramfs, kernel, None)?;
        let (kernel_name, initramfs_name) = file_names(index);
        Ok([
            (kernel_name, kernel.image().to_vec()),
            (
                initramfs_name,
                [early.clone(), initramfs.to_bytes()?].concat(),
            ),
        ])
    })?;
    let loader: Option<Vec<_>> = (PXELINUX.iter())
        .map(|(name, folders)| {
            let bytes = folders
                .iter()
                .find_map(|folder| fs::read(Path::new(folder).join(name)).ok());
            Some((name.to_string(), bytes?))
        })
        .collect();
    let has_loader = loader.is_some();

    fs::create_dir_all(out.join("pxelinux.cfg"))?;
    // An entry of an earlier plan would give its name to this plan's kernel.
    for file in fs::read_dir(out)? {
        let path = file?.path();
        if is_our_script(&path) {
            fs::remove_file(path)?;
        }
    }
    let scripts = scripts(&entries)
        .into_iter()
        .map(|(name, text)| (name, text.into_bytes()));
    for (name, bytes) in scripts
        .chain(kernels.into_iter().flatten())
        .chain(loader.into_iter().flatten())
    {
        fs::write(out.join(name), bytes)?;
    }
    Ok(has_loader)
}

/// A TFTP server's root may hold a `pxelinux.cfg` that others rely on.
fn check_free(out: &Path) -> Result<(), DiskError> {
    if fs::read_dir(out).is_ok_and(|mut files| files.next().is_some())
        && !is_our_script(&out.join(MENU))
    {
        return Err(DiskError::Occupied {
            path: out.into(),
            reason: "holds other files; give --out a new or empty folder",
        });
    }
    Ok(())
}

fn is_our_script(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "ipxe")
        && fs::read_to_string(path).is_ok_and(|text| text.lines().nth(1) == Some(MARK))
}

fn entries(ingredients: &Ingredients) -> Result<Vec<Entry>, DiskError> {
    let is_syntax = |word: &str| {
        word.contains("${")
            || word.contains('\\')
            || word.contains("  ")
            || word
                .split(' ')
                .any(|part| part.starts_with('#') || [";", "||", "&&"].contains(&part))
    };
    (ingredients.plan.variants().iter())
        .map(|variant| {
            Entry::new(variant, &ingredients.kernels[variant.kernel], &[])?.check("iPXE", is_syntax)
        })
        .collect()
}

/// Each script's path and text.
fn scripts(entries: &[Entry]) -> Vec<(String, String)> {
    let ipxe = |body: &str| format!("#!ipxe\n{MARK}\n{body}");
    let mut scripts = Vec::new();
    let mut menu = String::from("menu bootbench\n");
    let mut pxelinux = format!(
        "{MARK}\nSERIAL 0 115200\nPROMPT 1\nTIMEOUT {}\nDEFAULT {}\n",
        10 * MENU_SECONDS,
        entries[0].name
    );
    for (entry, number) in entries.iter().zip(1..) {
        let Entry {
            name,
            kernel,
            initramfs,
            ..
        } = entry;
        let cmdline = entry.cmdline();
        let script = format!("{number}-{}.ipxe", name.replace('/', "_"));
        menu += &format!("item -- {script} {name}\n");
        pxelinux += &format!(
            "\nSAY {name}\nLABEL {name}\n  LINUX {kernel}\n  APPEND initrd={initramfs} {cmdline}\n"
        );
        // Under UEFI, a kernel before Linux 5.7 finds its initramfs only by `initrd=`.
        let body = format!(
            "imgfree\nkernel {kernel} initrd={initramfs} {cmdline}\ninitrd {initramfs}\nboot\n"
        );
        scripts.push((script, ipxe(&body)));
    }
    menu += &format!(
        "choose --timeout {} script\nchain ${{script}}\n",
        1000 * MENU_SECONDS
    );
    scripts.insert(0, (MENU.into(), ipxe(&menu)));
    scripts.push(("pxelinux.cfg/default".into(), pxelinux));
    scripts
}
