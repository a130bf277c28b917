//! Tables as Arrow record batches of one schema.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema as ArrowSchema};
use foldhash::HashMap;

use super::Table;
use super::values::Values;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::parallel;
use crate::call::Call;
use crate::record::Kind;

/// A table with fewer cells is copied together with its neighbours. A larger one becomes a chunk as it is.
const SMALL_TABLE: usize = 1 << 16;
/// So is one with fewer rows, however wide: handing over an array costs as much as copying these.
const FEW_ROWS: usize = 256;
/// The least number of cells that is worth starting threads for.
const LARGE_FRAME: usize = 1 << 19;

/// Which columns a reader adds to those of the log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub has_runs: bool,
    pub has_workers: bool,
}

/// The result of a call, ready to be handed to Polars without a copy.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The rows in order. There is at least one chunk, so even a frame without rows has its schema.
    pub chunks: Vec<RecordBatch>,
}

/// What goes into one chunk of one column: values, each at the row where they start.
type Parts = Vec<(usize, Values)>;

impl Frame {
    /// Whether some row has a value in the column `name`.
    pub fn has_value(&self, name: &str) -> bool {
        self.chunks
            .iter()
            .filter_map(|chunk| chunk.column_by_name(name))
            .any(|column| column.null_count() < column.len())
    }

    /// Joins finished tables. A column that `fields` leaves out is dropped; one that does not fit is an error.
    pub fn new(tables: Vec<Table>, fields: &[(Arc<str>, Kind)], path: &Path, call: &Call) -> Result<Self> {
        let rows: usize = tables.iter().map(Table::rows).sum();
        let input_bytes = tables.iter().map(|table| table.input_bytes).sum();
        limits::check_frame(rows, fields.len(), input_bytes).map_err(|cause| Error::log(path, cause))?;

        let indexes: HashMap<&str, usize> =
            fields.iter().enumerate().map(|(index, (name, _))| (&**name, index)).collect();
        let mut heights = vec![0];
        let mut parts: Vec<Vec<Parts>> = fields.iter().map(|_| vec![Parts::new()]).collect();
        let mut follows_large = false;
        for table in tables.into_iter().filter(|table| table.rows > 0) {
            let is_large = table.rows >= FEW_ROWS && table.rows * table.columns.len() >= SMALL_TABLE;
            if follows_large || (is_large && heights != [0]) {
                heights.push(0);
                parts.iter_mut().for_each(|chunks| chunks.push(Parts::new()));
            }
            follows_large = is_large;
            let chunk = heights.len() - 1;
            for column in table.columns {
                let Some(&index) = indexes.get(&*column.name) else { continue };
                let (name, kind) = &fields[index];
                if kind.join(column.values.kind()) != *kind || (*kind == Kind::Text && !column.has_own_text()) {
                    let (found, expected) = (column.evidence.kind.polars_name(), kind.polars_name());
                    return Err(Error::log(path, format!("{name:?} holds {found}, but the schema says {expected}")));
                }
                parts[index][chunk].push((heights[chunk] + column.start, column.values));
            }
            heights[chunk] += table.rows;
        }

        let threads = if rows * fields.len() < LARGE_FRAME { 1 } else { call.options.cores() };
        let columns = parallel::map(
            parts.into_iter().zip(fields).collect(),
            threads,
            call.cancellation,
            |(chunks, (_, kind))| {
                Ok(chunks
                    .into_iter()
                    .zip(&heights)
                    .map(|(parts, &height)| join(parts, *kind, height))
                    .collect::<Vec<_>>())
            },
        )?;
        let field = |((name, _), chunks): (&(Arc<str>, Kind), &Vec<ArrayRef>)| {
            Field::new(&**name, chunks[0].data_type().clone(), true)
        };
        let schema = Arc::new(ArrowSchema::new(fields.iter().zip(&columns).map(field).collect::<Vec<_>>()));
        let chunk = |(index, &height): (usize, &usize)| {
            let arrays = columns.iter().map(|chunks| chunks[index].clone()).collect();
            RecordBatch::try_new_with_options(
                schema.clone(),
                arrays,
                &RecordBatchOptions::new().with_row_count(Some(height)),
            )
            .expect("every column was built to its field's type and its chunk's height")
        };
        Ok(Self { chunks: heights.iter().enumerate().map(chunk).collect() })
    }

    pub fn rows(&self) -> usize {
        self.chunks.iter().map(RecordBatch::num_rows).sum()
    }

    /// Adds named columns, each as long as the frame, after its own.
    pub fn beside(mut self, columns: Vec<(String, ArrayRef)>) -> Self {
        let added = columns.iter().map(|(name, array)| Arc::new(Field::new(name, array.data_type().clone(), true)));
        let fields: Vec<_> = self.chunks[0].schema().fields().iter().cloned().chain(added).collect();
        let (schema, mut start) = (Arc::new(ArrowSchema::new(fields)), 0);
        for chunk in &mut self.chunks {
            let added = columns.iter().map(|(_, array)| array.slice(start, chunk.num_rows()));
            let arrays = chunk.columns().iter().cloned().chain(added).collect();
            start += chunk.num_rows();
            *chunk = RecordBatch::try_new(schema.clone(), arrays).expect("every column is as long as the frame");
        }
        self
    }

    /// Keeps only the first `rows` rows.
    pub fn head(mut self, mut rows: usize) -> Self {
        for chunk in &mut self.chunks {
            *chunk = chunk.slice(0, chunk.num_rows().min(rows));
            rows -= chunk.num_rows();
        }
        self
    }
}

fn join(parts: Parts, kind: Kind, height: usize) -> ArrayRef {
    let mut parts = parts.into_iter().peekable();
    let mut joined = parts.next_if(|(start, _)| *start == 0).map(|(_, values)| values).unwrap_or_default();
    joined.widen(kind);
    if parts.peek().is_some() {
        joined.reserve(height);
    }
    for (start, values) in parts {
        joined.push_nulls(start - joined.len());
        joined.extend(&values, 0..values.len());
    }
    joined.push_nulls(height - joined.len());
    joined.into_arrow()
}
