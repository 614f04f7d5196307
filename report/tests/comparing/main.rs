//! Statistics, warnings, renderers and attribution, on made-up results.

mod attribution;
mod formats;
mod made_up;
mod simulations;
mod verdicts;
mod warnings;
