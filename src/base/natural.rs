//! Natural order: `trial_2` before `trial_10`, and a folder's content right after the folder.

/// Bytes that sort as `name` should: a run of digits goes by its value, and spelling only breaks a tie.
pub fn key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(2 * name.len() + 8);
    for token in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
        match token[0] {
            b'/' => key.push(1),
            b'0'..=b'9' => {
                let significant = &token[token.iter().take_while(|&&digit| digit == b'0').count()..];
                key.extend([b'0', significant.len().try_into().unwrap_or(u8::MAX)]);
                key.extend(significant);
            }
            byte => key.push(byte),
        }
    }
    key.push(0);
    key.extend(name.as_bytes());
    key
}

#[cfg(test)]
mod tests {
    use super::key;

    #[test]
    fn orders_numbers_by_value_and_folders_before_their_siblings() {
        let sorted = ["a", "a/2", "a/10", "a-b", "t02", "t2", "t2x", "t10", "t19", "t100", "t99999999999999999999999"];
        for pair in sorted.windows(2) {
            assert!(key(pair[0]) < key(pair[1]), "{pair:?}");
        }
    }
}
