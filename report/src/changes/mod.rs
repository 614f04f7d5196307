//! What each of several changes to a kernel costs: the report of `series` and of `bisect`.

mod amounts;
mod model;

pub use self::amounts::{remainder, share};
pub use self::model::*;
