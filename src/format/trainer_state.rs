//! Hugging Face's `trainer_state.json`: one document, whose `log_history` holds the rows.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use jiter::{Jiter, Peek};

use super::json::{Fault, Flattener, Root};
use super::{Decoder, Loaded, check_encoding, strip_bom};
use crate::Watch;
use crate::error::{Error, Place, Position, Result};
use crate::source::Source;

pub struct TrainerState {
    path: Arc<Path>,
    document: Vec<u8>,
    rows: Vec<Range<usize>>,
}

impl TrainerState {
    pub fn load(source: &Source, watch: &Watch) -> Result<Self> {
        let (path, document) = (source.path().clone(), source.read_all(watch)?);
        check_encoding(&document, &path)?;
        match history(&document) {
            Ok(Some(rows)) => Ok(Self { path, document, rows }),
            Ok(None) => Err(Error::log(&path, "not a trainer state: it has no log_history")),
            Err(fault) => Err(source.unless_torn(Error::log(&path, fault.describe_in(&document)))),
        }
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
    }

    pub fn text(&self, index: usize) -> Option<&[u8]> {
        self.rows.get(index).map(|range| &self.document[range.clone()])
    }
}

fn history(document: &[u8]) -> Result<Option<Vec<Range<usize>>>, Fault> {
    let text = strip_bom(document);
    if text.trim_ascii().is_empty() {
        return Ok(Some(Vec::new()));
    }
    let offset = document.len() - text.len();
    let mut json = Jiter::new(text).with_allow_inf_nan();
    let mut rows = None;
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
    json.finish()?;
    Ok(rows)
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
