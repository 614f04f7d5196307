//! Boots that took turns met the same host, so they are compared in pairs. No others are: pairing
//! boots that share no noise only costs degrees of freedom.

use std::collections::HashMap;
use std::rc::Rc;

use bootbench_results::BootResults;

/// The groups that a variant's boots took turns in, and whether its boot in each failed.
pub type Groups<'a> = Rc<HashMap<&'a str, bool>>;

pub fn groups_of<'a>(boots: impl Iterator<Item = &'a BootResults>) -> Groups<'a> {
    Rc::new(
        (boots.filter_map(|boot| Some((boot.turns.as_deref()?, boot.failure.is_some())))).collect(),
    )
}

/// One side's figures, each from a boot in a group of its own.
pub struct ByGroup<'a, T> {
    in_order: Vec<&'a str>,
    figures: HashMap<&'a str, T>,
    groups: Groups<'a>,
}

impl<'a, T: Copy> ByGroup<'a, T> {
    /// Absent unless every boot took turns.
    pub fn of(
        boots: impl Iterator<Item = (Option<&'a str>, T)>,
        groups: &Groups<'a>,
    ) -> Option<Self> {
        let (mut in_order, mut figures) = (Vec::new(), HashMap::new());
        for (group, figure) in boots {
            in_order.push(group?);
            figures.insert(group?, figure);
        }
        (figures.len() == in_order.len()).then(|| Self {
            in_order,
            figures,
            groups: groups.clone(),
        })
    }

    /// Absent if anything but a failed boot has broken a pair. This side's boots in other variants'
    /// groups do not count.
    pub fn pairs(&self, new: &ByGroup<T>) -> Option<Vec<[T; 2]>> {
        let mut pairs = Vec::new();
        for &group in &new.in_order {
            match self.figures.get(group) {
                Some(&old) => pairs.push([old, new.figures[group]]),
                None if self.groups.get(group) == Some(&true) => {}
                None => return None,
            }
        }
        let is_lacking =
            |group| self.figures.contains_key(group) && !new.figures.contains_key(group);
        let is_broken = (new.groups.iter()).any(|(group, failed)| !failed && is_lacking(group));
        (!is_broken && !pairs.is_empty()).then_some(pairs)
    }
}
