//! What one record of a run file says, whether it is protobuf or JSON.

use std::borrow::Cow;

use crate::log::{Identity, Stage, State};
use crate::syntax::protobuf::{self, Field, Malformed};
use crate::syntax::{json, time};

/// What the keys of the metrics that SwanLab measures by itself start with. Their steps count seconds of monitoring.
pub const SYSTEM_KEYS: &str = "__swanlab__";

pub enum Entry<'a> {
    Start(Identity),
    /// A value of the metric with this key.
    Scalar(Cow<'a, str>, Point),
    Finish(State),
    /// Media, console output, a system metric, or the settings of a chart.
    Other,
}

#[derive(Clone, Copy, Default)]
pub struct Point {
    pub step: i64,
    /// In seconds since 1970.
    pub time: Option<f64>,
    pub value: f64,
}

impl<'a> Entry<'a> {
    pub fn parse(record: &'a [u8]) -> Result<Self, Malformed> {
        // No protobuf message of SwanLab starts with the byte of a brace.
        let entry = if record.starts_with(b"{") { from_json(record).ok_or(Malformed)? } else { from_protobuf(record)? };
        Ok(if matches!(&entry, Self::Scalar(key, _) if key.starts_with(SYSTEM_KEYS)) { Self::Other } else { entry })
    }
}

fn from_protobuf(record: &[u8]) -> Result<Entry<'_>, Malformed> {
    const START: u64 = 10;
    const FINISH: u64 = 11;
    const SCALAR: u64 = 13;
    let mut entry = Entry::Other;
    protobuf::fields(record, |number, field| {
        match (number, field) {
            (START, Field::Bytes(start)) => entry = Entry::Start(identity(start)?),
            (FINISH, Field::Bytes(finish)) => entry = Entry::Finish(state(protobuf::integer(finish, 1)?)),
            (SCALAR, Field::Bytes(message)) => entry = scalar(message)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(entry)
}

fn identity(start: &[u8]) -> Result<Identity, Malformed> {
    const NAME: u64 = 4;
    const ID: u64 = 10;
    let text = |bytes: &[u8]| (!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into());
    Ok(Identity::new(text(protobuf::bytes(start, ID)?), text(protobuf::bytes(start, NAME)?)))
}

/// The state that a finishing record has this number for.
fn state(number: i64) -> State {
    match number {
        1 => State::new(Stage::Finished, "FINISHED"),
        2 => State::new(Stage::Failed, "CRASHED"),
        3 => State::new(Stage::Failed, "ABORTED"),
        _ => State::new(Stage::Unknown, format!("its state is {number}")),
    }
}

/// The state of a run from before protobuf, of which only success is recorded.
pub fn ended(has_succeeded: bool) -> State {
    state(if has_succeeded { 1 } else { 2 })
}

/// Reads a `ScalarRecord`. A step or a value of zero is left out of it.
fn scalar(message: &[u8]) -> Result<Entry<'_>, Malformed> {
    const KEY: u64 = 1;
    const STEP: u64 = 2;
    const TIME: u64 = 4;
    const VALUE: u64 = 5;
    let mut key = "";
    let mut point = Point::default();
    protobuf::fields(message, |number, field| {
        match (number, field) {
            (KEY, Field::Bytes(text)) => key = str::from_utf8(text).map_err(|_| Malformed)?,
            (STEP, Field::Varint(step)) => point.step = step as i64,
            (TIME, Field::Bytes(time)) => point.time = Some(protobuf::seconds(time)?),
            (VALUE, Field::Bytes(value)) => protobuf::fields(value, |number, field| {
                if let (1, Field::Fixed64(bytes)) = (number, field) {
                    point.value = f64::from_le_bytes(*bytes);
                }
                Ok(())
            })?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(Entry::Scalar(key.into(), point))
}

/// Reads `{"model_type": …, "data": {…}}`.
fn from_json(record: &[u8]) -> Option<Entry<'static>> {
    let record = Object::parse(record)?;
    let data = || Object::parse(record.get("data")?);
    Some(match record.get("model_type")? {
        br#""Experiment""# => Entry::Start(data().map(|data| Identity::new(data.text("id"), data.text("name")))?),
        br#""Footer""# => Entry::Finish(ended(data()?.get("success")? == b"true")),
        br#""Scalar""# => {
            let data = data()?;
            Entry::Scalar(data.text("key")?.into(), Point::from_json(data.get("metric")?).ok()??)
        }
        _ => Entry::Other,
    })
}

impl Point {
    /// Reads `{"index": …, "data": …, "create_time": …}`. `None` if the data is a list, as it is for media.
    pub fn from_json(json: &[u8]) -> Result<Option<Self>, Malformed> {
        let point = Object::parse(json).ok_or(Malformed)?;
        if point.get("data").is_some_and(|data| data.starts_with(b"[")) {
            return Ok(None);
        }
        // Rust reads the strings "NaN" and "INF" as SwanLab means them.
        let value = point.text("data").and_then(|text| text.parse().ok()).ok_or(Malformed)?;
        let step = point.text("index").and_then(|text| text.parse().ok()).ok_or(Malformed)?;
        Ok(Some(Self { step, time: point.text("create_time").and_then(|text| time::seconds(&text)), value }))
    }
}

/// The entries of a JSON object.
struct Object<'a>(Vec<(String, &'a [u8])>);

impl<'a> Object<'a> {
    fn parse(json: &'a [u8]) -> Option<Self> {
        json::members(json).map(Self)
    }

    fn get(&self, key: &str) -> Option<&'a [u8]> {
        self.0.iter().find(|(name, _)| name == key).map(|&(_, json)| json)
    }

    fn text(&self, key: &str) -> Option<String> {
        self.get(key).and_then(json::text)
    }
}
