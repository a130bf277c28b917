//! Natural order: `trial_2` before `trial_10`, and a folder's content right after the folder.

use std::cmp::Ordering;

pub fn compare(a: &str, b: &str) -> Ordering {
    // Sibling runs share long prefixes. Skip to the token in which they part.
    let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let start = a.as_bytes()[..same].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |index| index + 1);
    tokens(&a.as_bytes()[start..]).cmp(tokens(&b.as_bytes()[start..])).then_with(|| a.cmp(b))
}

/// Each byte by its rank, except that a run of digits is one token, ordered by its value.
fn tokens(text: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
    text.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|token| match token[0] {
        b'/' => (0, 0, token),
        b'0'..=b'9' => {
            let significant = &token[token.iter().take_while(|&&digit| digit == b'0').count()..];
            (b'0', significant.len(), significant)
        }
        byte => (byte, 0, token),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn orders_numbers_by_value_and_folders_before_their_siblings() {
        let sorted = ["a", "a/2", "a/10", "a-b", "t02", "t2", "t2x", "t10", "t19", "t100", "t99999999999999999999999"];
        for (index, a) in sorted.iter().enumerate() {
            for (other, b) in sorted.iter().enumerate() {
                assert_eq!(super::compare(a, b), index.cmp(&other), "{a} and {b}");
            }
        }
    }
}
