//! One strand of a woven log, read whole, from which rows can be taken in any order.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch};

use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::base::words;
use crate::call::{Call, Options};
use crate::engine::{Reader, WHOLE, settle};
use crate::log::{Ending, Strand, WALL_TIME};
use crate::record::{Kind, Record, Span, Value};
use crate::table::{Frame, Schema, Table, TextColumns};

/// The rows of a strand, under the names that its own files give them.
pub struct Sheet {
    pub path: Arc<Path>,
    pub fields: Vec<(Arc<str>, Kind)>,
    pub rows: usize,
    chunks: Vec<RecordBatch>,
    /// How many rows at the start of `chunks` are none of its own.
    skipped: usize,
}

impl Sheet {
    /// `as_text` and the pins in the options name columns as the woven log does.
    pub fn read(
        strand: &Strand,
        as_text: &TextColumns,
        ending: Ending,
        call: &Call,
        notes: &mut Notes,
    ) -> Result<Self> {
        let prefix: String = strand.prefix.iter().flat_map(|name| [name, &*call.options.key_sep]).collect();
        let own = |name: &str| Some(name.strip_prefix(&prefix).filter(|own| !is_shared(own))?.to_owned());
        let pins = call.options.pins.iter().filter_map(|(name, &kind)| Some((own(name)?, kind))).collect();
        let mut options = Options { columns: None, having: None, pins, ..(**call.options).clone() };
        if let Some(heading) = &strand.heading {
            (options.has_header, options.new_columns) = (heading.has_header, heading.names.clone());
        }
        let (call, path) = (&Call { options: &Arc::new(options), last: None, ..*call }, strand.log.path());
        let as_text = Arc::new(as_text.iter().filter_map(|name| Some(own(name)?.into())).collect());
        let (part, schema) = settle(&[&strand.log], 1, call.watch, &as_text, |log, as_text| {
            let mut reader = Reader::new(path, as_text, call);
            reader.ending = ending;
            reader.log(log, WHOLE)?;
            reader.finish()
        })?;
        notes.append(part.notes);
        schema.review_types(call.options, notes);
        let skipped = usize::from(strand.heading.as_ref().is_some_and(|heading| heading.skips_first));
        let sheet = Self::of(part.tables, &schema, path, call)?;
        Ok(Self { skipped, rows: sheet.rows.saturating_sub(skipped), ..sheet })
    }

    /// The rows of finished `tables`, whose `schema` that must be.
    pub fn of(tables: Vec<Table>, schema: &Schema, path: &Path, call: &Call) -> Result<Self> {
        let (fields, rows) = (schema.fields(), tables.iter().map(Table::rows).sum());
        Ok(Self {
            path: path.into(),
            chunks: Frame::new(tables, &fields, path, call)?.chunks,
            skipped: 0,
            fields,
            rows,
        })
    }

    /// Where the column called `name` is, if it holds numbers.
    pub fn numbers(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|(own, kind)| **own == *name && kind.is_number())
    }

    /// One cell. Its text and its items go into `record`.
    pub fn value(&self, column: usize, row: usize, record: &mut Record) -> Value {
        let mut row = row + self.skipped;
        for chunk in &self.chunks {
            match row.checked_sub(chunk.num_rows()) {
                Some(later) => row = later,
                None => return value(chunk.column(column), self.fields[column].1, row, record),
            }
        }
        Value::NULL
    }
}

/// Whether a column says when a row was written, and so may be the same column in every strand.
fn is_shared(name: &str) -> bool {
    name == WALL_TIME || words::counter(name).is_some()
}

fn value(array: &dyn Array, kind: Kind, row: usize, record: &mut Record) -> Value {
    let mut keep = |text: &str| record.keep(|out| out.extend(text.as_bytes()));
    match (kind, kind.item()) {
        _ if array.is_null(row) => Value::NULL,
        (_, Some(item)) => {
            let (items, start) = (array.as_list::<i64>().value(row), record.items.len());
            for index in 0..items.len() {
                let item = value(&items, item, index, record);
                record.items.push(item);
            }
            Value::list(kind, start..record.items.len(), Span::default())
        }
        (Kind::Bool, _) => {
            let is_true = array.as_boolean().value(row);
            Value::boolean(is_true, keep(if is_true { "true" } else { "false" }))
        }
        (Kind::Int, _) => Value::int(array.as_primitive::<Int64Type>().value(row), Span::default()),
        (Kind::Text, _) => Value::text(keep(array.as_string_view().value(row))),
        _ => Value::float(array.as_primitive::<Float64Type>().value(row), Span::default()),
    }
}
