//! NumPy's scalars, which PyYAML saves as a call with a dtype and bytes. A rate from `np.logspace` is one.

use base64::prelude::{BASE64_STANDARD, Engine};
use saphyr_parser::Tag;

use super::Node;
use crate::syntax::json;

/// The scalar as JSON, if `arguments` make one of a kind that JSON has.
pub fn scalar(arguments: &[Node], tag: &Tag) -> Option<String> {
    let [dtype, bytes] = arguments else { return None };
    if !(tag.suffix.contains(":numpy.") && tag.suffix.ends_with(".multiarray.scalar")) {
        return None;
    }
    let (code, byte_order) = (text(field(dtype, "args")?.first()?)?, text(field(dtype, "state")?.get(1)?)?);
    // The text is JSON by now, with its line ends escaped.
    let bytes = BASE64_STANDARD.decode(text(bytes)?.replace("\\u000a", "")).ok()?;
    let word = |bytes: &[u8]| {
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        if byte_order == ">" { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    };
    Some(match (code.chars().next()?, bytes.len()) {
        ('b', 1) => (bytes[0] != 0).to_string(),
        ('u', 1..=8) => word(&bytes).to_string(),
        ('i', len @ 1..=8) => ((word(&bytes) << (64 - 8 * len)) as i64 >> (64 - 8 * len)).to_string(),
        ('f', 4) => json::float(f32::from_bits(word(&bytes) as u32).into()),
        ('f', 8) => json::float(f64::from_bits(word(&bytes))),
        ('U', _) => {
            json::quote(&bytes.chunks(4).map(|unit| char::from_u32(word(unit) as u32)).collect::<Option<String>>()?)
        }
        _ => return None,
    })
}

fn field<'a>(object: &'a Node, name: &str) -> Option<&'a [Node]> {
    let Node::Map(entries) = object else { return None };
    match entries.iter().find(|(key, _)| key.trim_matches('"') == name)? {
        (_, Node::List(items)) => Some(items),
        _ => None,
    }
}

fn text(node: &Node) -> Option<&str> {
    if let Node::Scalar(json) = node { Some(json.trim_matches('"')) } else { None }
}
