//! The options in which two configurations differ, in the order in which they are priced.
//!
//! Those that the profile points at go first, where one build each tells their cost. Those whose code
//! no test ran go last, and mostly end up in the rest without a build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use bootbench_record::folder::shell_line;
use bootbench_record::inside::Inside;
use bootbench_record::plan::NamedCmdline;
use bootbench_report::changes::{Changes, Named, Question};
use bootbench_report::explanation::Section;
use bootbench_results::Results;
use bootbench_source::{Commit, Gate, OptionStep, Setting, TwoConfigs, Version};

use super::graph::Graph;
use super::hints::{self, Hints};
use super::inquiry::Inquiry;
use super::lineup::Lineup;
use crate::building::Building;
use crate::ending::{Failure, write_file};
use crate::notice::Notice;

/// Of its usual weight, for an option whose code no test ran. It may still have moved data.
const UNRUN: f64 = 0.01;
const DEAREST: &str = "dearest.config";

pub struct Options<'a> {
    building: &'a Building<'a>,
    commit: &'a Commit,
    configs: TwoConfigs<'a>,
    second: &'a Path,
    out: PathBuf,
    /// With `inside`, for the command that times the dearest.
    cmdlines: Vec<NamedCmdline>,
    inside: Inside,
    graph: Graph,
    /// Node 1 is the first.
    steps: Vec<OptionStep>,
    /// For each step, the code of its options.
    gates: Vec<Gate>,
    /// The source files that ran at either end. Empty where that is not known.
    files_run: HashSet<String>,
}

impl<'a> Options<'a> {
    /// The first configuration is that of `building`.
    pub fn between(
        building: &'a Building<'a>,
        commit: &'a Commit,
        second: &'a Path,
        inquiry: &Inquiry,
    ) -> Result<Self, Failure> {
        let configs =
            building.quietly(|watch| TwoConfigs::open(&building.builder, commit, second, watch))?;
        if let Some(unmet) = &configs.laid_over {
            let spelt = |settings: &[Setting]| settings.iter().map(Setting::to_string).collect();
            building.user.tell(Notice::LaidOver {
                file: second.into(),
                overruled: spelt(&unmet.overruled),
                refused: spelt(&unmet.refused_by_kconfig),
            });
        }
        let mut options = Self {
            graph: Graph::in_a_line(0),
            steps: Vec::new(),
            gates: Vec::new(),
            files_run: HashSet::new(),
            out: inquiry.out.into(),
            cmdlines: inquiry.request.cmdlines.clone(),
            inside: inquiry.request.selection.inside,
            building,
            commit,
            configs,
            second,
        };
        options.take_steps(&[])?;
        if options.steps.is_empty() {
            return Err(Failure::bad_input(format!(
                "{} gives the same kernel as --config, once Kconfig has completed both; give two that differ",
                second.display()
            )));
        }
        Ok(options)
    }

    fn take_steps(&mut self, order: &[&Setting]) -> Result<(), Failure> {
        self.building
            .user
            .tell(Notice::OrderingOptions(self.configs.settable.len()));
        self.steps = self
            .building
            .quietly(|watch| self.configs.steps(order, watch))?;
        self.graph = Graph::in_a_line(self.steps.len());
        Ok(())
    }

    fn find_gates(&mut self) -> Result<(), Failure> {
        let names = Vec::from_iter(self.steps.iter().flat_map(names_of));
        let all = self.building.builder.history.gates(self.commit, &names)?;
        let of_step = |step| {
            let own = Vec::from_iter(names_of(step).filter_map(|name| all.get(name)));
            Gate {
                paths: own
                    .iter()
                    .flat_map(|gate| gate.paths.iter().cloned())
                    .collect(),
                reaches_further: own.iter().any(|gate| gate.reaches_further),
            }
        };
        self.gates = self.steps.iter().map(of_step).collect();
        Ok(())
    }

    fn is_unrun(&self, gate: &Gate) -> bool {
        !self.files_run.is_empty()
            && !gate.reaches_further
            && !self.files_run.iter().any(|file| gate.covers(file))
    }

    fn version(&self, node: usize) -> Version {
        Version {
            commit: self.commit.clone(),
            config: node
                .checked_sub(1)
                .map(|step| self.steps[step].config.clone()),
        }
    }

    /// The command that times the first configuration against itself with this option.
    fn timing_command(&self, dearest: &Named, test: &str) -> Result<Option<String>, Failure> {
        let Some(step) = self
            .steps
            .iter()
            .find(|step| step.setting.to_string() == dearest.id)
        else {
            return Ok(None);
        };
        let Some(config) = self
            .building
            .quietly(|watch| self.configs.alone(step, watch))?
        else {
            return Ok(None);
        };
        let file = self.out.join(DEAREST);
        write_file(&file, config.to_string().as_bytes())?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut words =
            Vec::from(["bootbench", "bisect", self.commit.short_hash()].map(String::from));
        words.extend(self.building.wanted.words());
        for NamedCmdline { name, cmdline } in &self.cmdlines {
            words.extend(["--variant".into(), format!("{name}:{cmdline}")]);
        }
        if self.inside != Inside::Bare {
            words.extend(["--inside", self.inside.as_str()].map(String::from));
        }
        words.extend([
            "--to-config".into(),
            text(&file),
            "--tests".into(),
            test.into(),
        ]);
        words.extend([
            "--accel".into(),
            "kvm".into(),
            "--out".into(),
            text(&self.out.join("timed")),
        ]);
        Ok(Some(shell_line(&words)))
    }
}

fn names_of(step: &OptionStep) -> impl Iterator<Item = &str> {
    [&step.setting]
        .into_iter()
        .chain(&step.along)
        .map(|own| own.name.as_str())
}

fn file_name(path: &Path) -> Named {
    Named {
        name: path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        ..Named::default()
    }
}

impl Lineup for Options<'_> {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn kernel(&self, node: usize) -> Result<(Named, Version), Failure> {
        let named = |step: &OptionStep| Named {
            id: step.setting.to_string(),
            name: step.setting.to_string(),
            subject: Vec::from_iter(step.along.iter().map(Setting::to_string)).join(" "),
        };
        let first = || {
            file_name(Path::new(
                &self
                    .building
                    .described()
                    .config
                    .unwrap_or("our configuration".into()),
            ))
        };
        Ok((
            node.checked_sub(1)
                .map_or_else(first, |step| named(&self.steps[step])),
            self.version(node),
        ))
    }

    fn ends(&self) -> Result<[Named; 2], Failure> {
        Ok([self.kernel(0)?.0, file_name(self.second)])
    }

    fn arrange(&mut self, ends: &Results, differences: &[Section]) -> Result<(), Failure> {
        let boots = ends
            .variants
            .iter()
            .flat_map(|variant| variant.profiled_boots());
        let profiles = boots.flat_map(|boot| &boot.profiles);
        // A timed run's profiles are of its changed tests, which are all that the search measures.
        self.files_run = profiles
            .flat_map(|profile| profile.lines.keys().cloned())
            .collect();
        self.find_gates()?;
        let weights = self.weights(differences)?;
        let mut order = Vec::from_iter(
            self.steps
                .iter()
                .map(|step| step.setting.clone())
                .zip(&weights[1..]),
        );
        order.sort_by(|a, b| b.1.total_cmp(a.1));
        let order = Vec::from_iter(order.iter().map(|(setting, _)| setting));
        if !order
            .iter()
            .copied()
            .eq(self.steps.iter().map(|step| &step.setting))
        {
            self.take_steps(&order)?;
            self.find_gates()?;
        }
        Ok(())
    }

    fn weights(&mut self, differences: &[Section]) -> Result<Vec<f64>, Failure> {
        let nodes = |is_meant: &dyn Fn(&Gate) -> bool| {
            Vec::from_iter(
                (1..)
                    .zip(&self.gates)
                    .filter(|(_, gate)| is_meant(gate))
                    .map(|(node, _)| node),
            )
        };
        let files = Hints::of(differences).files;
        let of_code = Vec::from_iter(
            files
                .iter()
                .map(|(file, &share)| (share, nodes(&|gate| gate.covers(file)))),
        );
        let mut weights = hints::weights(
            self.graph.last,
            &of_code,
            &nodes(&|gate| gate.reaches_further),
        );
        nodes(&|gate| self.is_unrun(gate))
            .into_iter()
            .for_each(|node| weights[node] *= UNRUN);
        Ok(weights)
    }

    fn alone(&self, node: usize) -> Result<Option<Version>, Failure> {
        let config = self
            .building
            .quietly(|watch| self.configs.alone(&self.steps[node - 1], watch))?;
        Ok(config.map(|config| Version {
            config: Some(config),
            ..self.version(0)
        }))
    }

    fn complete(&self, report: &mut Changes) -> Result<(), Failure> {
        report.question = Question::Options;
        report.order = self
            .steps
            .iter()
            .map(|step| step.setting.to_string())
            .collect();
        let unrun = report
            .order
            .iter()
            .zip(&self.gates)
            .filter(|(_, gate)| self.is_unrun(gate));
        report.unrun = unrun.map(|(name, _)| name.clone()).collect();
        report
            .unrun
            .retain(|name| report.changes.iter().all(|change| change.named.id != *name));
        if let Some((change, row)) = report.dearest().filter(|(_, row)| row.is_counted()) {
            report.to_time = self.timing_command(&change.named, &row.metric.test)?;
        }
        Ok(())
    }
}
