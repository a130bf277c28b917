//! Natural order: `trial_2` before `trial_10`, and a folder's content right after the folder.

/// Bytes that sort as `name` should: a run of digits goes by its value, and so does any number after `=`, as in
/// `lr=5e-05`. Spelling only breaks a tie.
pub fn key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(2 * name.len() + 8);
    push_key(&mut key, name.as_bytes());
    key
}

/// Sorts `items` by the [`key`] of each one's `name`. The keys share one buffer, since a sweep has thousands.
pub fn sort<T>(items: &mut [T], name: impl Fn(&T) -> &[u8]) {
    if items.len() < 2 {
        return;
    }
    let (mut keys, mut ends) = (Vec::with_capacity(32 * items.len()), Vec::with_capacity(items.len() + 1));
    ends.push(0);
    for item in &*items {
        push_key(&mut keys, name(item));
        ends.push(keys.len());
    }
    let key = |index: usize| &keys[ends[index]..ends[index + 1]];
    if !(0..items.len()).is_sorted_by_key(key) {
        let mut order: Vec<_> = (0..items.len()).collect();
        order.sort_by_key(|&index| key(index));
        // Each step puts one item in its place, and follows the earlier swaps to where that item is by now.
        for place in 0..items.len() {
            while order[place] < place {
                order[place] = order[order[place]];
            }
            items.swap(place, order[place]);
        }
    }
}

fn push_key(key: &mut Vec<u8>, name: &[u8]) {
    let mut rest = name;
    while let [first, after @ ..] = rest {
        let len = match first {
            b'0'..=b'9' => push_digits(key, rest),
            b'=' => {
                key.push(b'=');
                1 + push_number(key, after)
            }
            b'/' => {
                key.push(1);
                1
            }
            _ => {
                let len = rest.iter().position(|byte| matches!(byte, b'/'..=b'9' | b'=')).unwrap_or(rest.len());
                key.extend(&rest[..len]);
                len
            }
        };
        rest = &rest[len..];
    }
    key.push(0);
    key.extend(name);
}

/// Adds the digits that `text` starts with, and returns how many there are.
fn push_digits(key: &mut Vec<u8>, text: &[u8]) -> usize {
    let digits = &text[..digits_len(text)];
    let significant = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
    key.extend([b'0', significant.len().try_into().unwrap_or(u8::MAX)]);
    key.extend(significant);
    digits.len()
}

/// Adds the number that `text` starts with, if any, and returns its length.
fn push_number(key: &mut Vec<u8>, text: &[u8]) -> usize {
    let number = &text[..number_len(text)];
    let Some(value) = str::from_utf8(number).ok().and_then(|number| number.parse::<f64>().ok()) else { return 0 };
    key.push(b'0');
    key.extend(if value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 63 }.to_be_bytes());
    // Long ids round to the same float.
    if value > 2f64.powi(53) {
        push_digits(key, number);
    }
    number.len()
}

/// The length of the decimal number that `text` starts with. Of a version such as `1.10.2`, that is the first part.
pub fn number_len(text: &[u8]) -> usize {
    let digits_after = |at: usize, marks: &[&str]| {
        let mark = marks.iter().find(|mark| text[at..].starts_with(mark.as_bytes()))?;
        Some(digits_len(&text[at + mark.len()..])).filter(|&len| len > 0).map(|len| at + mark.len() + len)
    };
    let Some(whole) = digits_after(0, &["-", ""]) else { return 0 };
    let end = digits_after(whole, &["."]).unwrap_or(whole);
    if digits_after(end, &["."]).is_some() {
        return whole;
    }
    let exponent = digits_after(end, &["e-", "e+", "e", "E-", "E+", "E"]);
    exponent.filter(|&end| !text.get(end).is_some_and(u8::is_ascii_alphabetic)).unwrap_or(end)
}

fn digits_len(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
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

    #[test]
    fn sorts_as_the_keys_do() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..60 {
            let mut names: Vec<_> = (0..len).map(|place| (format!("t{}", random.u8(..40)), place)).collect();
            let mut expected = names.clone();
            expected.sort_by_key(|(name, _)| key(name));
            super::sort(&mut names, |(name, _)| name.as_bytes());
            assert_eq!(names, expected);
        }
    }

    #[test]
    fn orders_a_number_after_an_equals_sign_by_its_value() {
        let values =
            ["-2", "-0.5", "0", "5e-05", "0.0003", "0.25,a=2", "0.25,a=10", "0.3", "1.9.0", "1.10.2", "1e3", "x"];
        for pair in values.windows(2) {
            assert!(key(&format!("lr={}", pair[0])) < key(&format!("lr={}", pair[1])), "{pair:?}");
        }
    }
}
