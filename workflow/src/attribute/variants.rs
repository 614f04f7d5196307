//! From a list of switches to the variants that bill them.

use bootbench_record::plan::NamedCmdline;
use bootbench_report::attribution::{ALL_OFF, DEFAULT, ONE_OFF};

pub struct Switch {
    pub name: String,
    /// The word that turns it on, or nothing.
    pub on: &'static str,
    pub off: String,
}

#[derive(Default)]
pub struct Switches {
    pub billed: Vec<Switch>,
    /// The words of those that cannot be billed. Every boot gets them, and its state shows why not.
    pub unbilled: Vec<&'static str>,
    /// The words that turn all off together.
    pub all_off: Vec<String>,
}

impl Switches {
    pub fn add(&mut self, switch: Switch) {
        self.all_off.push(switch.off.clone());
        self.billed.push(switch);
    }

    /// One of the user's. With the name of one of ours, it gives that its words.
    pub fn add_own(&mut self, NamedCmdline { name, cmdline }: &NamedCmdline) {
        let ours = self.billed.iter().position(|ours| ours.name == *name);
        let on = ours.map_or("", |at| self.billed.remove(at).on);
        let (name, off) = (name.clone(), cmdline.clone());
        self.add(Switch { name, on, off });
    }

    /// The command line with all on.
    pub fn default_cmdline(&self, common: &str) -> String {
        self.cmdline(common, |_| true, "")
    }

    /// The default, each one off by itself, and all off, each after the words in `common`.
    pub fn variants(&self, common: &str) -> Vec<NamedCmdline> {
        let named = |name: &str, cmdline| NamedCmdline {
            name: name.into(),
            cmdline,
        };
        let one_off = |switch: &Switch| {
            let cmdline = self.cmdline(common, |other| other.name != switch.name, &switch.off);
            named(&format!("{ONE_OFF}{}", switch.name), cmdline)
        };
        let mut variants = vec![named(DEFAULT, self.default_cmdline(common))];
        variants.extend(self.billed.iter().map(one_off));
        variants.push(named(
            ALL_OFF,
            self.cmdline(common, |_| false, &self.all_off.join(" ")),
        ));
        variants
    }

    /// The word of a switch that is off is left out, also of `common`: after `page_alloc.shuffle=1`,
    /// no word can turn that off again.
    fn cmdline(&self, common: &str, is_on: impl Fn(&Switch) -> bool, off: &str) -> String {
        let (common, for_init) = common.split_at(end_of_kernels_words(common));
        let is_ours = |word: &str| self.billed.iter().any(|switch| switch.on == word);
        let on = self.billed.iter().filter(|switch| is_on(switch));
        let words = (common.split(' ').filter(|word| !is_ours(word)))
            .chain(on.map(|switch| switch.on))
            .chain(self.unbilled.iter().copied())
            .chain([off, for_init]);
        Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
    }
}

/// Where a `--` begins, after which the kernel would not see a switch.
fn end_of_kernels_words(cmdline: &str) -> usize {
    format!(" {cmdline} ").find(" -- ").unwrap_or(cmdline.len())
}
