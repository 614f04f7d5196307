//! Lets the many variants of a price list share what their boots show of a test's noise.
//!
//! Five boots tell a row's noise so poorly that, among a thousand rows, only a change of 18 standard
//! errors is sure. The same test has about the same noise in every variant.

use super::estimate::{Difference, StandardError};
use super::model::Row;
use crate::group;

/// Two rows with one baseline have half their noise in common, and so a quarter of its estimates' scatter.
const IN_COMMON: f64 = 0.25;

/// `tested` has the index of each row, and its difference. A row that is noisier than the others keeps
/// the size of its own error, so one wild boot proves nothing.
pub fn pool(rows: &[Row], tested: &mut [(usize, Difference)]) {
    let timed = (tested.iter_mut()).filter(|(index, _)| !rows[*index].is_counted());
    let by_test = timed.map(|(index, difference)| {
        let metric = &rows[*index].metric;
        ((&metric.test, metric.copies), difference)
    });
    for differences in group::by_key(by_test).into_values() {
        let errors = Vec::from_iter(differences.iter().filter_map(|own| own.cautious_error()));
        let count = errors.len() as f64;
        let size = (errors.iter().map(|error| error.size.powi(2)).sum::<f64>() / count).sqrt();
        let least = (errors.iter().map(|error| error.freedom)).fold(f64::INFINITY, f64::min);
        let freedom = count * least / (1.0 + (count - 1.0) * IN_COMMON);
        for (difference, own) in differences.into_iter().zip(errors) {
            if freedom > own.freedom {
                let size = size.max(own.size);
                difference.set_error(StandardError { size, freedom });
            }
        }
    }
}
