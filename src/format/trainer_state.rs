//! Hugging Face's `trainer_state.json`: one document, whose `log_history` holds the rows.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use jiter::{Jiter, Peek};

use super::json::{Fault, Flattener, Root};
use super::{Decoder, Loaded, check_encoding, strip_bom};
use crate::base::error::{Error, Place, Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::source::Source;

pub struct TrainerState {
    /// Whether the document has come to its end.
    pub is_whole: bool,
    path: Arc<Path>,
    document: Vec<u8>,
    rows: Vec<Range<usize>>,
}

impl TrainerState {
    /// A document that ends too early gives the rows before the cut, and a note.
    pub fn load(source: &Source, call: &Call, notes: &mut Notes) -> Result<Self> {
        let (path, document) = (source.path().clone(), source.read_all(call.watch)?);
        check_encoding(&document, &path)?;
        let mut rows = None;
        let fault = history(&document, &mut rows).err();
        let is_cut = fault.as_ref().is_some_and(Fault::is_early_end);
        if let Some(fault) = fault {
            let error = source.unless_torn(Error::log(&path, fault.describe_in(&document)));
            if error.is_raced() || !is_cut || (rows.is_none() && !source.is_live()) {
                return Err(error);
            }
            let cause = "the document is cut short; read the entries that are whole";
            notes.bad_line(call.options.on_bad_lines, || (source.place(Position::File), cause.into()))?;
        } else if rows.is_none() && !strip_bom(&document).trim_ascii().is_empty() {
            return Err(Error::log(&path, "not a trainer state: it has no log_history"));
        }
        Ok(Self { is_whole: !is_cut && rows.is_some(), path, document, rows: rows.unwrap_or_default() })
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
    }

    pub fn text(&self, index: usize) -> Option<&[u8]> {
        self.rows.get(index).map(|range| &self.document[range.clone()])
    }
}

fn history(document: &[u8], rows: &mut Option<Vec<Range<usize>>>) -> Result<(), Fault> {
    let text = strip_bom(document);
    if text.trim_ascii().is_empty() {
        return Ok(());
    }
    let offset = document.len() - text.len();
    let mut json = Jiter::new(text).with_allow_inf_nan();
    let mut key = json.next_object()?.map(|key| key == "log_history");
    while let Some(is_history) = key {
        if is_history && json.peek()? == Peek::Array {
            let rows = rows.insert(Vec::new());
            let mut next = json.known_array()?;
            while let Some(peek) = next {
                let start = json.current_index();
                json.known_skip(peek)?;
                rows.push(offset + start..offset + json.current_index());
                next = json.array_step()?;
            }
        } else {
            json.next_skip()?;
        }
        key = json.next_key()?.map(|key| key == "log_history");
    }
    Ok(json.finish()?)
}

impl Loaded for TrainerState {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn decode(&self, index: usize, decoder: &mut Decoder) -> Result<(&[u8], Place)> {
        let range = self.rows[index].clone();
        let place = Place { path: self.path.clone(), position: Position::Line(range.start as u64) };
        let text = &self.document[range];
        match Flattener::new(Root::Log).parse(text, decoder) {
            Ok(_) => Ok((text, place)),
            Err(fault) => Err(Error::at(place, fault.describe(text))),
        }
    }
}
