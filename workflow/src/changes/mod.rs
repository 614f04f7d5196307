//! `bootbench series` and `bootbench bisect`: what each commit costs, and which commits made a change.
//!
//! Both build kernels, and hold two of them against each other on the `bench`. A series does so for
//! every commit. A bisection lets the `search` choose among a `lineup` of `commits` or of `options`,
//! by the `hints` of a profile.

mod bench;
mod bisect;
mod commits;
mod coverage;
mod graph;
mod hints;
mod inquiry;
mod lineup;
mod options;
mod search;
mod series;
mod step;

pub use self::bisect::{Between, bisect};
pub use self::inquiry::{Answer, Inquiry};
pub use self::series::series;
