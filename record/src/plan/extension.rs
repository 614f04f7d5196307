//! More boots, or a budget, for a run that has finished.

use super::Plan;

impl Plan {
    /// Makes this plan an extension of `stored` if it asks for more. One that asks for less than an
    /// extension did, but for no less than the first run, comes to stand for that extension.
    pub fn continue_from(&mut self, stored: &Self) {
        let first_look = stored.first_look.unwrap_or(stored.boots);
        let asks_for_more = self.boots > stored.boots || self.budget > stored.budget;
        if self.boots >= first_look && (asks_for_more || stored.first_look.is_some()) {
            self.boots = self.boots.max(stored.boots);
            self.budget = self.budget.max(stored.budget);
            self.first_look = Some(first_look);
        }
    }

    /// This plan with the length of `new`, if that goes on from it.
    pub fn extended_to(&self, new: &Self) -> Self {
        let mut extended = new.clone();
        extended.continue_from(self);
        match extended == *new && new.first_look == self.first_look.or(Some(self.boots)) {
            true => Self {
                boots: new.boots,
                budget: new.budget,
                first_look: new.first_look,
                ..self.clone()
            },
            false => self.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::plan::tests::example;

    #[test]
    fn the_first_look_outlasts_every_extension_and_fewer_boots_are_another_plan() {
        let asking = |boots, stored: &super::Plan| {
            let mut plan = super::Plan { boots, ..example() };
            plan.continue_from(stored);
            let is_taken = stored.extended_to(&plan).differences(&plan).is_empty();
            is_taken.then_some(plan)
        };
        let first = example();
        assert_eq!(asking(6, &first), Some(example()));
        let second = asking(8, &first).unwrap();
        assert_eq!(second.common_role().first_look, Some(6));
        assert_eq!(second.schedule()[..12], first.schedule());
        assert_eq!(asking(9, &second).unwrap().first_look, Some(6));
        assert_eq!(asking(6, &second).as_ref(), Some(&second));
        assert_eq!((asking(5, &first), asking(5, &second)), (None, None));
    }
}
