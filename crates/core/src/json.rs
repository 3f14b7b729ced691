//! The limit on how many values JSON from outside may hold.
//!
//! A limit on its size is not enough: once parsed, the two bytes `0,` take some hundred.

/// What is wrong with JSON that [`is_crowded`].
pub const CROWDED: &str = "holds more than 1,000,000 values";

const MOST_VALUES: usize = 1_000_000;

/// Whether `json` holds too many values to be parsed. It need not be valid.
pub fn is_crowded(json: &[u8]) -> bool {
    if json.len() <= 2 * MOST_VALUES {
        return false;
    }
    let (mut bytes, mut values, mut in_text) = (json.iter(), 0, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_text = !in_text,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_text => values += 1,
            _ => {}
        }
    }
    values > MOST_VALUES
}
