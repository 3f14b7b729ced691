//! Counts the rows of JSON Lines. Its columns are all keys that some row has.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use serde_json::Value;

use super::tally::{LONGEST_ROW, MOST_COLUMNS, Tally};

pub(super) fn read(mut text: impl BufRead, tally: &mut Tally) -> io::Result<()> {
    let mut filled = BTreeMap::<String, u64>::new();
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        let length = text.by_ref().take(LONGEST_ROW as u64).read_until(b'\n', &mut bytes)?;
        if length == 0 {
            break;
        }
        if length == LONGEST_ROW || filled.len() > MOST_COLUMNS {
            tally.reject(1, Some(line), "over 16 MiB in one row, or over 20,000 keys in the file");
            break;
        }
        if bytes.trim_ascii().is_empty() {
            continue;
        }
        match serde_json::from_str(&String::from_utf8_lossy(bytes.trim_ascii_end())) {
            Ok(Value::Object(row)) => {
                tally.rows += 1;
                for (key, value) in row {
                    *filled.entry(key).or_default() += u64::from(!is_null(&value));
                }
            }
            Ok(_) => tally.reject(1, Some(line), "not an object; JSON Lines has one on each line"),
            Err(error) => {
                let why = error.to_string().replace(" at line 1 column ", " at column ");
                tally.reject(1, Some(line), format!("not JSON: {why}"));
            }
        }
    }
    tally.filled = filled.into_iter().collect();
    Ok(())
}

fn is_null(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}
