//! What each mitigation costs.
