//! A change that random bytes hardly ever make: one number in a text becomes an extreme one.

const EXTREMES: [&str; 16] = [
    "0",
    "1",
    "-1",
    "-0.0",
    "255",
    "10000",
    "65536",
    "2147483648",
    "4294967295",
    "9223372036854775807",
    "18446744073709551615",
    "1e308",
    "1e-308",
    "5e-324",
    "1e999",
    "null",
];

/// `None` if the text holds no number.
pub fn with_extreme_number(text: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let starts_number = |&at: &usize| {
        text[at].is_ascii_digit() && !text[at - 1].is_ascii_alphanumeric() && text[at - 1] != b'.'
    };
    let start = random.choice(Vec::from_iter((1..text.len()).filter(starts_number)))?;
    let digits = text[start..].iter();
    let length = (digits.take_while(|byte| b"0123456789.".contains(byte))).count();
    let extreme = random.choice(EXTREMES)?.as_bytes();
    Some([&text[..start], extreme, &text[start + length..]].concat())
}
