//! A history that was dumped as one JSON document: a list of records, or an object of equally long lists.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use jiter::{Jiter, Peek};

use crate::base::error::{Error, Place, Position, Result};
use crate::log::{Access, Extent, Format, Out, Sniff, Whole, words};
use crate::source::Window;
use crate::syntax::json::{self, Fault, Flattener, Root};
use crate::syntax::text::{check_encoding, first_line, strip_bom};

pub static FORMAT: Format = Format { file_names: &["*.json"], sniff, ..Format::new("json", Access::Whole(load)) };

/// How many objects deep lists are looked for.
const DEPTH: usize = 3;
/// Lists under a key with one of these words are settings, such as the sizes of layers.
const SETTINGS: [&str; 8] = ["config", "cfg", "args", "params", "hparams", "hyperparameters", "parameters", "settings"];

/// An object on one line is a line of JSON lines, unless that is all of the file and it holds nothing but rows.
fn sniff(head: &[u8]) -> Sniff {
    let text = strip_bom(head).trim_ascii();
    let (line, inside) = (first_line(text), text.get(1..).unwrap_or_default().trim_ascii_start());
    match (text.first(), inside.first()) {
        (Some(b'['), Some(b'{')) => Sniff::Yes,
        (Some(b'{'), Some(b'"')) if line.trim_ascii() == b"{" => Sniff::Yes,
        (Some(b'{'), _) if line.len() == text.len() => {
            let (lists, fault) = Lists::of(text);
            match fault {
                _ if lists.has_more || lists.found.iter().any(|list| list.has_records) => Sniff::No,
                Some(fault) if fault.is_early_end() => Sniff::SoFar,
                None if lists.rows(false).is_ok_and(|columns| !columns.is_empty()) => Sniff::Yes,
                _ => Sniff::No,
            }
        }
        _ => Sniff::No,
    }
}

fn load(window: &mut Window) -> Result<Box<dyn Whole>> {
    let source = window.source;
    let (path, text) = (source.path().clone(), source.read_all(window.io.watch)?);
    check_encoding(&text, &path)?;
    let (lists, fault) = Lists::of(&text);
    let extent = match fault {
        _ if strip_bom(&text).trim_ascii().is_empty() => Extent::Nothing,
        Some(fault) => {
            let error = source.unless_torn(Error::log(&path, fault.describe_in(&text)));
            if error.is_raced() || !fault.is_early_end() {
                return Err(error);
            }
            Extent::Cut
        }
        None => Extent::All,
    };
    let is_empty = lists.found.is_empty() && extent == Extent::All;
    let lists = lists.rows(extent == Extent::Cut).and_then(|lists| if is_empty { Err(NO_LIST) } else { Ok(lists) });
    let lists = lists.map_err(|cause| Error::log(&path, format!("this is one JSON document, and {cause}")))?;
    Ok(Box::new(History { path, text, lists, extent }))
}

const NO_LIST: &str = "it holds no list of records or of values";

/// One list in a document.
struct List {
    /// The way to it, with each key as a JSON string.
    keys: Vec<String>,
    items: Vec<Range<usize>>,
    has_records: bool,
}

/// The lists of a document.
#[derive(Default)]
struct Lists {
    found: Vec<List>,
    /// Whether it holds anything else.
    has_more: bool,
}

impl Lists {
    /// Those before a fault are kept.
    fn of(document: &[u8]) -> (Self, Option<Fault>) {
        let (mut lists, text) = (Self::default(), strip_bom(document));
        let mut json = Jiter::new(text).with_allow_inf_nan();
        let read = lists.value(&mut json, &mut Vec::new(), document.len() - text.len());
        (lists, read.and_then(|()| Ok(json.finish()?)).err())
    }

    fn value(&mut self, json: &mut Jiter, keys: &mut Vec<String>, offset: usize) -> Result<(), Fault> {
        match json.peek()? {
            peek if keys.last().is_some_and(|key| words::has_any(key, &SETTINGS)) => {
                self.has_more = true;
                json.known_skip(peek)?;
            }
            Peek::Array => {
                let mut next = json.known_array()?;
                let list = List { keys: keys.clone(), items: Vec::new(), has_records: next == Some(Peek::Object) };
                let index = self.found.len();
                self.found.push(list);
                while let Some(peek) = next {
                    let start = json.current_index();
                    json.known_skip(peek)?;
                    let item = offset + start..offset + json.current_index();
                    // Only what follows a number shows that it is whole.
                    let step = json.array_step();
                    self.found[index].items.extend((step.is_ok() || peek == Peek::Object).then_some(item));
                    next = step?;
                }
            }
            Peek::Object if keys.len() < DEPTH => {
                let mut next = json.known_object()?.map(json::quote);
                while let Some(key) = next {
                    keys.push(key);
                    self.value(json, keys, offset)?;
                    keys.pop();
                    next = json.next_key()?.map(json::quote);
                }
            }
            peek => {
                self.has_more = true;
                json.known_skip(peek)?;
            }
        }
        Ok(())
    }

    /// The one list of records, or else the columns, without the keys that all of them lie under.
    fn rows(self, is_cut: bool) -> Result<Vec<List>, &'static str> {
        let filled = self.found.into_iter().filter(|list| !list.items.is_empty());
        let (records, mut columns): (Vec<_>, Vec<_>) = filled.partition(|list| list.has_records);
        let whole = &columns[..columns.len().saturating_sub(is_cut.into())];
        if records.len() > 1 {
            return Err("it holds several lists of records");
        } else if records.len() == 1 {
            return Ok(records);
        } else if columns.iter().any(|list| list.keys.is_empty()) {
            return Err("its list holds no records");
        } else if columns.iter().any(|list| list.keys.len() == 2 && list.keys[1] == "\"timestamps\"") {
            return Err("it holds Sacred's metrics, which runtail does not read");
        } else if whole.iter().any(|list| list.items.len() != whole[0].items.len()) {
            return Err("its lists differ in length");
        }
        while columns.len() > 1 && columns.iter().all(|list| list.keys.len() > 1 && list.keys[0] == columns[0].keys[0])
        {
            columns.iter_mut().for_each(|list| _ = list.keys.remove(0));
        }
        Ok(columns)
    }
}

struct History {
    path: Arc<Path>,
    text: Vec<u8>,
    /// One list of records, or a list for each column.
    lists: Vec<List>,
    extent: Extent,
}

impl History {
    /// Spells the items at `index` as one object, so that they are read like any other record.
    fn record(&self, index: usize) -> Vec<u8> {
        let mut record = Vec::new();
        for (list, item) in self.lists.iter().filter_map(|list| Some((list, list.items.get(index)?))) {
            record.push(if record.is_empty() { b'{' } else { b',' });
            record.extend(list.keys.join(":{").bytes().chain([b':']));
            record.extend(&self.text[item.clone()]);
            record.extend(list.keys[1..].iter().map(|_| b'}'));
        }
        record.push(b'}');
        record
    }
}

impl Whole for History {
    fn records(&self) -> usize {
        self.lists.first().map_or(0, |list| list.items.len())
    }

    fn emit(&self, index: usize, out: &mut Out) -> Result<()> {
        let place =
            Place { path: self.path.clone(), position: Position::Line(self.lists[0].items[index].start as u64) };
        if self.is_columns() { emit(&self.record(index), place, out) } else { emit(self.bytes(index), place, out) }
    }

    fn bytes(&self, index: usize) -> &[u8] {
        &self.text[self.lists[0].items[index].clone()]
    }

    fn extent(&self) -> Extent {
        self.extent
    }

    fn is_columns(&self) -> bool {
        self.lists.first().is_some_and(|list| !list.has_records)
    }
}

/// Reports `text`, an object at `place` in a document, as a row.
pub(super) fn emit(text: &[u8], place: Place, out: &mut Out) -> Result<()> {
    match Flattener::new(Root::Log).parse(text, out.decoder) {
        Ok(clash) => {
            clash.inspect(|&column| out.clash(place.position, column));
            out.row(text, place.position)
        }
        Err(fault) if fault.is_past_limit() => Err(Error::at(place, fault.describe(text))),
        Err(fault) => out.bad(place.position, fault.describe(text)),
    }
}
