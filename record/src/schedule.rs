//! The boots that a plan stands for, and their order.

use crate::hash::sha256_u64;
use crate::params::PREFIX;
use crate::plan::Plan;
use crate::record::Role;

/// A kernel plus a command line, under the name that its results carry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub name: String,
    /// An index into the plan's kernels.
    pub kernel: usize,
    pub cmdline: String,
}

impl Variant {
    /// One of bootbench's boot parameters goes first, so that the variant's own words override it.
    pub fn with_parameter(mut self, key: &str, value: &str) -> Self {
        let words = format!("{PREFIX}{key}={value} {}", self.cmdline);
        self.cmdline = words.trim_end().into();
        self
    }
}

/// One planned boot. All numbers count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub position: u32,
    pub block: u32,
    /// The boots of a block that are up together when they take turns.
    pub group: u32,
    pub variant: Variant,
}

impl Plan {
    /// Every kernel with every command line. The first is the baseline.
    pub fn variants(&self) -> Vec<Variant> {
        let mut variants = Vec::new();
        for (index, kernel) in self.kernels.iter().enumerate() {
            let mut add = |name: String, cmdline: &str| {
                variants.push(Variant {
                    name,
                    kernel: index,
                    cmdline: cmdline.into(),
                });
            };
            if self.cmdlines.is_empty() {
                add(kernel.name.clone(), "");
            }
            for named in &self.cmdlines {
                match self.kernels.len() {
                    1 => add(named.name.clone(), &named.cmdline),
                    _ => add(format!("{}/{}", kernel.name, named.name), &named.cmdline),
                }
            }
        }
        variants
    }

    /// One boot of each variant, in seeded random order. Sorting by hash, unlike a library's
    /// shuffle, gives the same order in every release. A block that is split into groups boots the
    /// baseline in each.
    pub fn block(&self, block: u32) -> Vec<Slot> {
        let shuffled = |mut variants: Vec<Variant>| {
            variants.sort_by_cached_key(|variant| {
                sha256_u64(format!("{} {block} {}", self.seed, variant.name).as_bytes())
            });
            variants
        };
        let mut variants = self.variants();
        let groups = match self.group_size.map(|size| size as usize) {
            Some(size @ 2..) if self.takes_turns() && size < variants.len() => {
                let others = shuffled(variants.split_off(1));
                let group = |others| shuffled([&variants[..], others].concat());
                others.chunks(size - 1).map(group).collect()
            }
            _ => vec![shuffled(variants)],
        };
        let boots = groups.iter().map(Vec::len).sum::<usize>();
        let before = (block.saturating_sub(1)).saturating_mul(boots.try_into().unwrap_or(u32::MAX));
        let numbered = (groups.into_iter().zip(1..)).flat_map(|(variants, group)| {
            variants.into_iter().map(move |variant| (variant, group))
        });
        (numbered.zip(1..))
            .map(|((variant, group), within)| Slot {
                position: before.saturating_add(within),
                block,
                group,
                variant,
            })
            .collect()
    }

    /// This shard's boots, in order.
    pub fn schedule(&self) -> Vec<Slot> {
        (1..=self.boots)
            .filter(|block| {
                self.shard
                    .is_none_or(|shard| (block - 1) % shard.count + 1 == shard.index)
            })
            .flat_map(|block| self.block(block))
            .collect()
    }

    /// What all boots of the plan have in common.
    pub fn common_role(&self) -> Role {
        Role {
            variants: self
                .variants()
                .into_iter()
                .map(|variant| variant.name)
                .collect(),
            plan: Some(self.id()),
            shard: self.shard,
            first_look: self.first_look.or(self.budget.map(|_| self.boots)),
            expect: self.expect.clone(),
            ..Role::default()
        }
    }

    pub fn role(&self, slot: &Slot) -> Role {
        let mut role = Role {
            variant: Some(slot.variant.name.clone()),
            block: Some(slot.block),
            position: Some(slot.position),
            kernel_hash: self.kernels[slot.variant.kernel].hash.clone(),
            ..self.common_role()
        };
        role.expect
            .retain(|expectation| expectation.concerns(&slot.variant.name));
        role
    }
}

#[cfg(test)]
mod tests {
    use crate::plan::tests::example;

    #[test]
    fn every_block_boots_every_variant_and_the_order_varies() {
        let schedule = example().schedule();
        assert!(schedule.iter().map(|slot| slot.position).eq(1..=12));
        assert!(
            schedule
                .chunks(2)
                .all(|block| block[0].variant != block[1].variant)
        );
        assert!(
            schedule
                .chunks(2)
                .any(|block| block[0].variant != schedule[0].variant)
        );
    }

    #[test]
    fn shards_share_out_whole_blocks() {
        let mut slots = Vec::new();
        for index in 1..=4 {
            let mut plan = example();
            plan.shard = format!("{index}/4").parse().ok();
            slots.extend(plan.schedule());
        }
        slots.sort_by_key(|slot| slot.position);
        assert_eq!(slots, example().schedule());
    }

    #[test]
    fn every_group_of_a_split_block_boots_the_baseline() {
        let mut plan = example();
        plan.kernels.push(plan.kernels[0].clone());
        plan.kernels[1].name = "new".into();
        (plan.turns, plan.group_size) = (Some(crate::turns::Turns::On), Some(3));
        let block = plan.block(2);
        assert!(block.iter().map(|slot| slot.position).eq(6..=10));
        let groups = |name| {
            let boots = block.iter().filter(|slot| slot.variant.name == name);
            Vec::from_iter(boots.map(|slot| slot.group))
        };
        assert_eq!(groups("k/off"), [1, 2]);
        let mut others = ["k/on", "new/off", "new/on"].map(groups).concat();
        others.sort_unstable();
        assert_eq!(others, [1, 1, 2]);
    }

    #[test]
    fn several_kernels_prefix_the_variants() {
        let mut plan = example();
        plan.kernels.push(plan.kernels[0].clone());
        plan.kernels[1].name = "new".into();
        assert_eq!(
            plan.common_role().variants,
            ["k/off", "k/on", "new/off", "new/on"]
        );
    }
}
