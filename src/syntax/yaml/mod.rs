//! YAML parameters as JSON text, so that one flattener serves both. A tag is data: nothing is ever built or run.

mod numpy;

use foldhash::HashMap;
use saphyr_parser::{Event, Parser, ScalarStyle, Tag};

use super::text::strip_bom;
use super::{json, number};
use crate::base::limits;

#[derive(Clone)]
enum Node {
    /// A scalar, already as JSON text.
    Scalar(String),
    List(Vec<Node>),
    /// A mapping, with each key as a JSON string.
    Map(Vec<(String, Node)>),
}

/// Converts the one document in `bytes` that is not empty. The result is empty if there is none.
///
/// If every value `is_wanted` as a column, a document with far too many is refused without being read to its end.
pub fn to_json(bytes: &[u8], is_wanted: bool) -> Result<Vec<u8>, String> {
    convert(bytes, is_wanted, Version::V1_1)
}

/// As [`to_json`], for a writer that is known to follow YAML 1.2.
pub fn v1_2_to_json(bytes: &[u8]) -> Result<Vec<u8>, String> {
    convert(bytes, false, Version::V1_2)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    /// PyYAML's, in which `yes`, `no`, `on` and `off` are booleans.
    V1_1,
    V1_2,
}

fn convert(bytes: &[u8], is_wanted: bool, version: Version) -> Result<Vec<u8>, String> {
    let text = str::from_utf8(strip_bom(bytes)).map_err(|_| "the text is not UTF-8; save the file as UTF-8")?;
    // Keys that are repeated or merged away make no column, so the exact check is the table's.
    let room = is_wanted.then_some(2 * limits::COLUMNS);
    let mut builder =
        Builder { parser: Parser::new_from_str(text), version, anchors: HashMap::default(), copied: 0, room };
    let Some(root) = builder.document()? else { return Ok(Vec::new()) };
    match (&root, builder.document()?) {
        (Node::Map(_), None) => Ok(root.to_json().into_bytes()),
        (_, None) => Err("the YAML is not a mapping of parameters".into()),
        (_, Some(_)) => Err("the YAML holds several documents; keep the one with the parameters".into()),
    }
}

struct Builder<'a> {
    parser: Parser<'a, saphyr_parser::StrInput<'a>>,
    version: Version,
    anchors: HashMap<usize, Node>,
    /// How many bytes anchors and aliases have copied so far, which has a limit.
    copied: usize,
    /// How many more values may come. `None` inside a list, which is one column, and if there is no limit.
    room: Option<usize>,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<Event<'a>, String> {
        match self.parser.next() {
            Some(Ok((event, _))) => Ok(event),
            Some(Err(error)) if error.info().contains("recursion limit") => Err(limits::nested_too_deeply()),
            Some(Err(error)) => Err(format!("invalid YAML ({error})")),
            None => Ok(Event::StreamEnd),
        }
    }

    /// Reads the next document that is not empty.
    fn document(&mut self) -> Result<Option<Node>, String> {
        loop {
            match self.next()? {
                Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
                Event::StreamEnd => return Ok(None),
                event => match self.node(event, 0)? {
                    Node::Scalar(json) if json == "null" => {}
                    root => return Ok(Some(root)),
                },
            }
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Node, String> {
        if depth > limits::NESTING {
            return Err(limits::nested_too_deeply());
        }
        if let Some(room) = self.room.as_mut().filter(|_| !matches!(event, Event::MappingStart(..))) {
            *room = room.checked_sub(1).ok_or_else(limits::too_many_columns)?;
        }
        let (anchor, node) = match event {
            // An object that refers to itself is not known yet.
            Event::Alias(anchor) => match self.anchors.get(&anchor) {
                Some(node) => return copy(node, depth, &mut self.copied),
                None => return Ok(Node::Scalar("null".into())),
            },
            Event::Scalar(text, style, anchor, tag) => {
                (anchor, Node::Scalar(scalar(&text, style, tag.as_deref(), self.version)))
            }
            Event::SequenceStart(anchor, tag) => {
                let room = self.room.take();
                let items = self.children(false, depth)?;
                self.room = room;
                (anchor, sequence(items, tag.as_deref()))
            }
            Event::MappingStart(anchor, _) => (anchor, mapping(self.children(true, depth)?)),
            _ => return Err("invalid YAML (it ends too early)".into()),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&node, depth, &mut self.copied)?);
        }
        Ok(node)
    }

    fn children(&mut self, is_mapping: bool, depth: usize) -> Result<Vec<Node>, String> {
        let mut nodes = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd | Event::MappingEnd => return Ok(nodes),
                // A key is a name, even one like `on` or `no`.
                Event::Scalar(key, _, 0, None) if is_mapping && nodes.len() % 2 == 0 => {
                    nodes.push(Node::Scalar(json::quote(&key)))
                }
                event => nodes.push(self.node(event, depth + 1)?),
            }
        }
    }
}

/// A copy of `node` for use at `depth`, within the limits that keep a few aliases from filling the memory.
fn copy(node: &Node, depth: usize, copied: &mut usize) -> Result<Node, String> {
    let mut spend = |bytes: usize| {
        *copied += size_of::<Node>() + bytes;
        match *copied > limits::ALIAS_BYTES {
            true => Err(format!(
                "YAML aliases expand past the limit of {} MiB; write the values out",
                limits::ALIAS_BYTES >> 20
            )),
            false if depth > limits::NESTING => Err(limits::nested_too_deeply()),
            false => Ok(()),
        }
    };
    Ok(match node {
        Node::Scalar(json) => spend(json.len()).map(|()| node.clone())?,
        Node::List(items) => {
            spend(0)?;
            Node::List(items.iter().map(|item| copy(item, depth + 1, copied)).collect::<Result<_, _>>()?)
        }
        Node::Map(entries) => {
            spend(entries.iter().map(|(key, _)| key.len()).sum())?;
            let entry = |(key, value): &(String, Node)| Ok((key.clone(), copy(value, depth + 1, copied)?));
            Node::Map(entries.iter().map(entry).collect::<Result<_, String>>()?)
        }
    })
}

/// Pairs up keys and values. What `<<` merges in gives way to the mapping's own keys, and to earlier merges.
fn mapping(nodes: Vec<Node>) -> Node {
    let (mut own, mut merged) = (Vec::new(), Vec::new());
    let mut nodes = nodes.into_iter();
    while let (Some(key), Some(value)) = (nodes.next(), nodes.next()) {
        match (key.to_key(), value) {
            (key, Node::Map(entries)) if key == "\"<<\"" => merged.extend(entries),
            (key, Node::List(maps)) if key == "\"<<\"" => {
                merged.extend(
                    maps.into_iter().flat_map(|map| if let Node::Map(entries) = map { entries } else { Vec::new() }),
                );
            }
            entry => own.push(entry),
        }
    }
    // Of a repeated key the last counts, and of merged ones the first.
    let mut taken = foldhash::HashSet::default();
    own.reverse();
    own.retain(|(key, _)| taken.insert(key.clone()));
    own.reverse();
    merged.retain(|(key, _)| taken.insert(key.clone()));
    merged.extend(own);
    Node::Map(merged)
}

/// Makes a list, unless the tag names an `OrderedDict`. RL Zoo saves one, which PyYAML writes as a list of pairs.
fn sequence(mut items: Vec<Node>, tag: Option<&Tag>) -> Node {
    let Some(tag) = tag else { return Node::List(items) };
    let is_pair = |node: &Node| matches!(node, Node::List(pair) if pair.len() == 2);
    match &mut items[..] {
        [Node::List(pairs)] if tag.suffix.ends_with("OrderedDict") && pairs.iter().all(is_pair) => mapping(
            pairs.drain(..).flat_map(|pair| if let Node::List(pair) = pair { pair } else { Vec::new() }).collect(),
        ),
        _ => numpy::scalar(&items, tag).map_or(Node::List(items), Node::Scalar),
    }
}

/// A scalar as JSON, by PyYAML's rules, except that `1e-05` is the number that everyone means by it.
fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>, version: Version) -> String {
    match tag.map(|tag| tag.suffix.as_str()) {
        Some("null" | "bool" | "int" | "float") => {}
        None if style == ScalarStyle::Plain => {}
        // `!!python/name:torch.nn.ReLU ''` has all its meaning in the tag.
        Some(tag) if text.is_empty() && tag.contains(':') => return json::quote(tag.rsplit(':').next().unwrap_or(tag)),
        _ => return json::quote(text),
    }
    let known = match text {
        "" | "~" | "null" | "Null" | "NULL" => "null",
        "true" | "True" | "TRUE" => "true",
        "false" | "False" | "FALSE" => "false",
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" if version == Version::V1_1 => "true",
        "no" | "No" | "NO" | "off" | "Off" | "OFF" if version == Version::V1_1 => "false",
        ".nan" | ".NaN" | ".NAN" => "NaN",
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => "Infinity",
        "-.inf" | "-.Inf" | "-.INF" => "-Infinity",
        _ => return as_number(text).unwrap_or_else(|| json::quote(text)),
    };
    known.into()
}

fn as_number(text: &str) -> Option<String> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if let Some(hex) = unsigned.strip_prefix("0x") {
        return i64::from_str_radix(hex, 16).ok().map(|int| if text == unsigned { int } else { -int }.to_string());
    }
    let digits = text.replace('_', "");
    match unsigned.as_bytes() {
        [b'0', b'0'..=b'9' | b'_', ..] => None,
        [b'0'..=b'9', ..] if unsigned.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_') => Some(digits),
        // An id such as 1234e567.
        _ if digits.parse().is_ok_and(f64::is_infinite) => None,
        [b'0'..=b'9' | b'.', ..] => match number::scan::<false>(digits.as_bytes(), 0) {
            Some((_, end)) if end == digits.len() => Some(digits),
            _ => digits.parse().ok().map(json::float),
        },
        _ => None,
    }
}

impl Node {
    fn to_json(&self) -> String {
        let join = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(", ");
        match self {
            Self::Scalar(json) => json.clone(),
            Self::List(items) => format!("[{}]", join(&mut items.iter().map(Self::to_json))),
            Self::Map(entries) => {
                format!("{{{}}}", join(&mut entries.iter().map(|(key, value)| format!("{key}: {}", value.to_json()))))
            }
        }
    }

    fn to_key(&self) -> String {
        match self {
            Self::Scalar(json) if json.starts_with('"') => json.clone(),
            // Without its quotes, since escaping those at every level would double the text each time.
            _ => json::quote(&self.to_json().replace(['"', '\\'], "")),
        }
    }
}
