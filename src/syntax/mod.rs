//! Parsers that formats share. They turn bytes into records, and know no writer.

pub mod csv;
pub mod cut;
mod decoder;
pub mod json;
pub mod leveldb;
pub mod lines;
pub mod literal;
pub mod number;
pub mod protobuf;
pub mod python;
pub mod text;
pub mod time;
pub mod toml;
pub mod tries;
pub mod yaml;

pub use decoder::Decoder;
