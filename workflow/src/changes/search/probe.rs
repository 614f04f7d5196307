//! Which node of a span to build next.

/// A build mostly breaks for a stretch, so the nodes between two broken ones are tried last, and only so often.
const MOST_TRIES_AMONG_BROKEN: usize = 4;

/// The place, in a span's line, after which half of the weight lies. `masses` has the weight that each
/// node brings; the last node is the span's end. `None` if no node is left that is worth a try.
pub fn choose(masses: &[f64], is_broken: &[bool], tries_among_broken: &mut usize) -> Option<usize> {
    // Each gap runs up to a node that has been tried, and is worth a try if it has another node before that.
    let (mut gaps, mut start) = (Vec::new(), 0);
    for end in (0..masses.len()).filter(|&place| is_broken[place] || place + 1 == masses.len()) {
        let is_outer = start == 0 || end + 1 == masses.len();
        let mass: f64 = masses[start..=end].iter().sum();
        gaps.extend((start < end).then_some((is_outer, mass, start..end)));
        start = end + 1;
    }
    let (is_outer, mass, places) = gaps
        .into_iter()
        .max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
    *tries_among_broken += usize::from(!is_outer);
    let imbalances = places.scan(0.0, |before, place| {
        *before += masses[place];
        Some((place, (2.0 * *before - mass).abs()))
    });
    let (place, _) = imbalances.min_by(|a, b| a.1.total_cmp(&b.1))?;
    (is_outer || *tries_among_broken <= MOST_TRIES_AMONG_BROKEN).then_some(place)
}

/// The entropy of the weights, in bits, and one more build for the culprit's parent.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "it is small, and above 0"
)]
pub fn expected_builds(weights: &[f64]) -> u32 {
    let sum: f64 = weights.iter().sum();
    let bits: f64 = weights
        .iter()
        .map(|weight| -weight / sum * (weight / sum).log2())
        .sum();
    (bits + 1.0).round().min(weights.len() as f64 - 1.0) as u32
}
