//! NumPy's `.npz`: a zip archive with one `.npy` file for each array. Only arrays of numbers are ever decoded.

use std::io::{self, Read};

use flate2::bufread::DeflateDecoder;
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar};
use rawzip::{CompressionMethod, ZipArchive};

use crate::base::error::excerpt;
use crate::base::limits;
use crate::syntax::json;

/// Why an archive cannot be read.
pub enum Refusal {
    /// It lacks the directory with which an archive ends.
    Unfinished,
    Other(String),
}

/// The name of each array in `archive`, and the array unless it is something other than a list or a table of numbers.
pub fn arrays(archive: &[u8]) -> Result<Vec<(String, Option<Array>)>, Refusal> {
    let archive = ZipArchive::from_slice(archive).map_err(|_| Refusal::Unfinished)?;
    let damaged = |error: &dyn std::error::Error| Refusal::Other(format!("the zip archive is damaged ({error})"));
    let (mut arrays, mut room) = (Vec::new(), limits::DOCUMENT_BYTES);
    for listed in archive.entries() {
        let listed = listed.map_err(|error| damaged(&error))?;
        let path = listed.file_path();
        let Some(name) = path.as_ref().strip_suffix(b".npy") else { continue };
        let refuse = |cause: &str| Refusal::Other(format!("the array {} {cause}", excerpt(name)));
        let entry = archive.get_entry(listed.wayfinder()).map_err(|error| damaged(&error))?;
        let packed: Box<dyn Read> = match listed.compression_method() {
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            _ => return Err(refuse("is compressed in a way that NumPy does not use")),
        };
        let (size, mut npy) = (listed.uncompressed_size_hint(), Vec::new());
        room = room.checked_sub(size).ok_or_else(|| refuse("takes the archive past the limit of 1 GiB"))?;
        entry.verifying_reader(packed).take(size + 1).read_to_end(&mut npy).map_err(|error| damaged(&error))?;
        arrays.push((String::from_utf8_lossy(name).into_owned(), Array::parse(&npy).map_err(refuse)?));
    }
    Ok(arrays)
}

/// A list of numbers, or a table of them.
pub struct Array {
    numbers: Numbers,
    pub rows: usize,
    /// How many numbers a row has, if it is a table.
    pub width: Option<usize>,
    order: Order,
}

enum Numbers {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Float(Vec<f64>),
}

const DAMAGED: &str = "is damaged";

impl Array {
    fn parse(npy: &[u8]) -> Result<Option<Self>, &'static str> {
        let Some((header, data)) = header(npy)? else { return Ok(None) };
        if header.uses_pickled_array() {
            return Err("holds pickled objects, which runtail never loads, since that could run any code");
        }
        let (DType::Plain(dtype), [rows, inner @ ..]) = (header.dtype(), header.shape()) else { return Ok(None) };
        // Old versions of SB3 give each episode's reward an axis of its own.
        let width = match inner {
            [] => None,
            [width] | [width, 1] => Some(*width as usize),
            _ => return Ok(None),
        };
        let (rows, order, file) = (*rows as usize, header.order(), NpyFile::with_header(header.clone(), data));
        let numbers = match (dtype.type_char(), dtype.size_field()) {
            (TypeChar::Bool, _) => file.into_vec().map(Numbers::Bool),
            (TypeChar::Int, 1) => widened::<i8, _>(file).map(Numbers::Int),
            (TypeChar::Int, 2) => widened::<i16, _>(file).map(Numbers::Int),
            (TypeChar::Int, 4) => widened::<i32, _>(file).map(Numbers::Int),
            (TypeChar::Int, 8) => file.into_vec().map(Numbers::Int),
            (TypeChar::Uint, 1) => widened::<u8, _>(file).map(Numbers::Int),
            (TypeChar::Uint, 2) => widened::<u16, _>(file).map(Numbers::Int),
            (TypeChar::Uint, 4) => widened::<u32, _>(file).map(Numbers::Int),
            (TypeChar::Float, 2) => widened::<half::f16, _>(file).map(Numbers::Float),
            (TypeChar::Float, 4) => widened::<f32, _>(file).map(Numbers::Float),
            (TypeChar::Float, 8) => file.into_vec().map(Numbers::Float),
            _ => return Ok(None),
        };
        Ok(Some(Self { numbers: numbers.map_err(|_| DAMAGED)?, rows, width, order }))
    }

    /// Where the numbers of one row are.
    fn places(&self, row: usize) -> impl ExactSizeIterator<Item = usize> {
        let width = self.width.unwrap_or(1);
        (0..width).map(move |index| if self.order == Order::C { row * width + index } else { index * self.rows + row })
    }

    /// One row as JSON: a number, or a list of them.
    pub fn json(&self, row: usize) -> String {
        let spell = |place: usize| match &self.numbers {
            Numbers::Bool(flags) => flags[place].to_string(),
            Numbers::Int(ints) => ints[place].to_string(),
            Numbers::Float(floats) => json::float(floats[place]),
        };
        let items = self.places(row).map(spell).collect::<Vec<_>>().join(", ");
        if self.width.is_some() { format!("[{items}]") } else { items }
    }

    /// The mean of one row, which is NaN if the row is empty.
    pub fn mean(&self, row: usize) -> f64 {
        let float = |place: usize| match &self.numbers {
            Numbers::Bool(flags) => f64::from(flags[place]),
            Numbers::Int(ints) => ints[place] as f64,
            Numbers::Float(floats) => floats[place],
        };
        self.places(row).map(float).sum::<f64>() / self.places(row).len() as f64
    }
}

fn widened<T: Deserialize + Into<Wide>, Wide>(file: NpyFile<&[u8]>) -> io::Result<Vec<Wide>> {
    Ok(file.into_vec::<T>()?.into_iter().map(T::into).collect())
}

/// The header of an array and the bytes after it. `None` if it is more than a plain array's header.
///
/// The library parses it as Python and multiplies its dimensions unchecked. So it is shown only one that nests no
/// deeper than its shape, and whose dimensions have too few decimal digits to overflow.
fn header(npy: &[u8]) -> Result<Option<(NpyHeader, &[u8])>, &'static str> {
    let text = match npy.strip_prefix(b"\x93NUMPY").ok_or(DAMAGED)? {
        [1, _, low, high, rest @ ..] => rest.get(..u16::from_le_bytes([*low, *high]).into()).ok_or(DAMAGED)?,
        // These versions are for structured arrays with very many fields, or with names that are not ASCII.
        [2 | 3, ..] => return Ok(None),
        _ => return Err("is in a version of NumPy's format that runtail does not know"),
    };
    let count = |bytes: &[u8]| text.iter().filter(|byte| bytes.contains(byte)).count();
    if count(b"{[(") > 2 || count(b"0123456789") > 18 || count(b"xX") > 0 {
        return Ok(None);
    }
    let mut data = npy;
    Ok(Some((NpyHeader::from_reader(&mut data).map_err(|_| DAMAGED)?, data)))
}
