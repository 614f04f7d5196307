//! One entry of a boot loader: a variant's files and its whole command line.

use bootbench_record::params;
use bootbench_record::schedule::Variant;

use super::console::Console;
use super::error::DiskError;
use crate::Kernel;

/// Room for the `BOOT_IMAGE=`, `initrd=` and `BOOTIF=` that boot loaders add.
const LOADER_WORDS: usize = 80;

/// Every fault that the kernel notices ends in a reboot, after time to read the screen.
pub(super) const GUARDS: [&str; 4] = [
    "panic=5",
    "oops=panic",
    "softlockup_panic=1",
    "nmi_watchdog=panic",
];

pub(super) struct Entry {
    pub name: String,
    /// An index into the plan's kernels.
    pub kernel: usize,
    /// Without quotes, so a word may hold spaces.
    pub words: Vec<String>,
}

/// The file names of the plan's kernel at `index`, and of its initramfs.
pub fn file_names(index: usize) -> [String; 2] {
    let number = index + 1;
    [format!("vmlinuz-{number}"), format!("initramfs-{number}")]
}

impl Entry {
    /// `binding` follows the variant's own words, so that these cannot override it.
    pub fn new(
        variant: &Variant,
        kernel: &Kernel,
        console: &Console,
        binding: &[String],
    ) -> Result<Self, DiskError> {
        let consoles = [
            format!("console={console}"),
            "console=tty0".into(),
            "consoleblank=0".into(),
            "quiet".into(),
        ];
        Self::after(&consoles, variant, kernel, binding)
    }

    /// The variant's words follow `lead`, and so override it.
    pub fn after(
        lead: &[String],
        variant: &Variant,
        kernel: &Kernel,
        binding: &[String],
    ) -> Result<Self, DiskError> {
        let own = params::words(&variant.cmdline);
        // The kernel hands all that follows `--` to PID 1.
        let (for_kernel, for_init) = own.split_at(
            own.iter()
                .position(|word| word == "--")
                .unwrap_or(own.len()),
        );
        let name = [format!("{}variant={}", params::PREFIX, variant.name)];
        let entry = Self {
            name: variant.name.clone(),
            kernel: variant.kernel,
            words: [lead, for_kernel, &name, binding, for_init].concat(),
        };
        // Boot loaders drop the end of a longer one without a word.
        match (entry.cmdline().len() + LOADER_WORDS).checked_sub(kernel.cmdline_limit()) {
            Some(excess @ 1..) => Err(entry.fault(format!(
                "is {excess} bytes too long for its kernel; shorten it"
            ))),
            _ => Ok(entry),
        }
    }

    pub fn cmdline(&self) -> String {
        let quoted = self.words.iter().map(|word| match word.contains(' ') {
            true => format!("\"{word}\""),
            false => word.clone(),
        });
        quoted.collect::<Vec<_>>().join(" ")
    }

    /// Refuses words that `loader` would not pass on as they are.
    pub fn check(self, loader: &str, is_changed: impl Fn(&str) -> bool) -> Result<Self, DiskError> {
        match self.words.iter().find(|word| is_changed(word)) {
            Some(word) => Err(self.fault(format!(
                "holds `{word}`, which {loader} would change; leave it out"
            ))),
            None => Ok(self),
        }
    }

    pub fn check_for_grub(self) -> Result<Self, DiskError> {
        self.check("GRUB", |word| word.contains(['\'', '\\']))
    }

    pub fn check_for_u_boot(self) -> Result<Self, DiskError> {
        self.check("U-Boot", |word| word.contains(['\'', '\\', '$', ' ']))
    }

    fn fault(&self, fault: String) -> DiskError {
        let variant = self.name.clone();
        DiskError::Cmdline { variant, fault }
    }
}
