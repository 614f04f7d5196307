//! Users' own programs as tests.

use bootbench_record::orders::Orders;

use crate::job::Job;

pub fn jobs(_orders: &Orders) -> Vec<Job> {
    Vec::new()
}
