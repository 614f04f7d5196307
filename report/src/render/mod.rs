//! Comparisons in each format.
