//! Gathers values under their keys.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

pub fn by_key<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

/// The groups come in the order in which their keys first appear.
pub fn in_order<K: Hash + Eq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<Vec<V>> {
    let mut places = HashMap::new();
    let placed = pairs.into_iter().map(|(key, value)| {
        let next = places.len();
        (*places.entry(key).or_insert(next), value)
    });
    by_key(placed).into_values().collect()
}
