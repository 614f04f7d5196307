//! Carries out the boots of a bootbench plan.
