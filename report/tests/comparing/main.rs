//! Statistics, warnings, renderers and attribution, on made-up results.

mod attribution;
mod causes;
mod counts;
mod explanations;
mod formats;
mod gate;
mod gate_simulations;
mod growth;
mod history;
mod history_simulations;
mod listing;
mod made_up;
mod mail;
mod nights;
mod omissions;
mod pairs;
mod prices;
mod sharing;
mod simulations;
mod source_lines;
mod ticks;
mod verdicts;
mod warnings;
