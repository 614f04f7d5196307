//! The boots that a plan stands for, and their order.

use crate::hash::sha256_u64;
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

/// One planned boot. Both numbers count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub position: u32,
    pub block: u32,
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
    /// shuffle, gives the same order in every release.
    pub fn block(&self, block: u32) -> Vec<Slot> {
        let mut variants = self.variants();
        variants.sort_by_cached_key(|variant| {
            sha256_u64(format!("{} {block} {}", self.seed, variant.name).as_bytes())
        });
        let per_block = u32::try_from(variants.len()).unwrap_or(u32::MAX);
        let before = block.saturating_sub(1).saturating_mul(per_block);
        (variants.into_iter().zip(1..))
            .map(|(variant, within)| Slot {
                position: before.saturating_add(within),
                block,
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
            first_look: self.budget.map(|_| self.boots),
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
