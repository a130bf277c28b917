//! Numbers that a writer has printed inside something else, such as `tensor(0.5)`. Nothing is evaluated.

use super::{Span, Value};

/// The number that `text` stands for, if it is one in any number of wrappers, or in none.
pub fn number(text: &[u8]) -> Option<Value> {
    let mut text = str::from_utf8(text).ok()?;
    loop {
        text = text.trim_ascii();
        text = match text.as_bytes().last()? {
            b']' => text.strip_prefix('[')?.strip_suffix(']')?,
            b')' => first_argument(text.strip_suffix(')')?)?,
            _ => return plain(text),
        };
    }
}

/// The only positional argument of `call`, if that makes a tensor, an array or one of NumPy's numbers.
fn first_argument(call: &str) -> Option<&str> {
    const ARRAYS: [&str; 6] = ["tensor", "Tensor", "tf.Tensor", "array", "Array", "DeviceArray"];
    let (name, arguments) = call.split_once('(')?;
    let scalar = name.strip_prefix("np.").map(|own| own.trim_end_matches(|char: char| char.is_ascii_digit()));
    let (first, others) = arguments.split_once(',').map_or((arguments, None), |(first, rest)| (first, Some(rest)));
    let is_keyword = |text: &str| {
        text.trim_ascii_start()
            .trim_start_matches(|char: char| char.is_ascii_lowercase() || char == '_')
            .starts_with('=')
    };
    let is_known = ARRAYS.contains(&name) || matches!(scalar, Some("float" | "int" | "uint"));
    (is_known && others.is_none_or(is_keyword)).then_some(first)
}

fn plain(text: &str) -> Option<Value> {
    let is_numeral = match text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes() {
        // An id or a zip code.
        [b'0', b'0'..=b'9', ..] => return None,
        unsigned => unsigned.iter().any(u8::is_ascii_digit),
    };
    if let Ok(int) = text.parse() {
        return Some(Value::int(int, Span::default()));
    }
    // An id such as 1234e567 is no number that could have been printed.
    let float = text.parse::<f64>().ok().filter(|float| float.is_finite() || !is_numeral)?;
    Some(Value::float(float, Span::default()))
}
