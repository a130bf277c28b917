//! Checking the options that every reader takes.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use regex_lite::Regex;

use super::bucket;
use super::clock::Clock;
use super::filter::filter;
use crate::base::notes::OnBadLines;
use crate::base::pattern::{Pattern, Patterns};
use crate::base::template::Template;
use crate::call::{Options, Order};
use crate::engine::Portion;
use crate::formats;
use crate::record::Kind;
use crate::source::Tuning;
use crate::syntax::csv::DELIMITERS;

/// Takes the argument called `name` as a count, or raises `ValueError`.
pub fn count(name: &str, value: i64) -> PyResult<usize> {
    usize::try_from(value).map_err(|_| PyValueError::new_err(format!("{name} must not be negative, and is {value}")))
}

/// Takes a sweep's `last` as the number of rows from the end of each run, and what those rows are.
pub fn last(last: &Bound<PyAny>, options: &Options) -> PyResult<(Option<usize>, Portion)> {
    let given = Given { name: "last", value: last };
    match given.text() {
        // With `having`, the caller has said which row is meant.
        Ok("values") if options.having.is_some() => Ok((Some(1), Portion::Rows)),
        Ok("values") => Ok((Some(1), Portion::Latest { searches: false })),
        Ok(_) => Err(given.wrong_value(r#""values", a number of rows or None"#)),
        Err(_) => Ok((last.extract::<Option<i64>>()?.map(|last| count("last", last)).transpose()?, Portion::Rows)),
    }
}

/// Checks the keyword options of a call on `path`. Those that start with `_` are for runtail's own Python and tests.
pub fn options(path: &Path, given: &Bound<PyDict>) -> PyResult<Arc<Options>> {
    let (mut options, mut storage) = (Options::default(), None);
    let (mut condition, mut metrics) = (None, None);
    for (name, value) in given {
        let option = Given { name: name.cast::<PyString>()?.to_str()?, value: &value };
        match option.name {
            "columns" => options.columns = option.unless_none(Given::columns)?,
            "having" => options.having = option.unless_none(Given::text)?.map(Into::into),
            "log" => options.log = option.unless_none(Given::text)?.map(Pattern::new),
            "format" => options.format = option.unless_none(Given::format)?,
            "pattern" => options.pattern = option.unless_none(Given::pattern)?,
            "order" => options.order = option.order()?,
            "names" => options.names = option.unless_none(Given::template)?,
            "where" => condition = Some(value).filter(|value| !value.is_none()),
            "unwrap_numbers" => options.unwrap_numbers = option.unless_none(Given::flag)?,
            "key_sep" => options.key_sep = option.separator()?.into(),
            "delimiter" => options.delimiter = option.unless_none(Given::delimiter)?,
            "has_header" => options.has_header = option.flag()?,
            "new_columns" => options.new_columns = option.unless_none(Given::new_columns)?.unwrap_or_default(),
            "merge_subfolders" => options.merge_subfolders = option.flag()?,
            "schema_overrides" => {
                options.dtype_overrides = option.unless_none(Given::dtype_overrides)?.into_iter().flatten().collect()
            }
            "on_bad_lines" => options.on_bad_lines = option.policy()?,
            "memory_map" => options.memory_map = option.memory_map()?,
            "n_threads" => options.threads = option.unless_none(Given::threads)?,
            "storage_options" => storage = Some(value),
            "_skim_parameters" => options.skims_parameters = value.extract()?,
            "_workers" => options.picks_workers = value.extract()?,
            "_roots" => options.roots = value.extract()?,
            "_metrics" => metrics = Some(value.extract()?),
            "_declared" => options.declared = value.extract()?,
            "_clock" => options.clock = value.cast::<Clock>()?.get().0.clone(),
            name => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'"))),
        }
    }
    if options.pattern.is_some() && *options.format.get_or_insert(formats::BY_PATTERN.name) != formats::BY_PATTERN.name
    {
        return Err(PyValueError::new_err(format!("pattern is only for format={:?}", formats::BY_PATTERN.name)));
    }
    options.metrics = metrics.unwrap_or_else(|| options.spelled_metrics());
    options.filter = condition.map(|condition| filter(&condition, options.config_prefix())).transpose()?;
    options.sql = Some(&super::sql::Sqlite3);
    options.store = bucket::store(given.py(), path, storage)?;
    if options.store.is_remote() {
        options.tuning = Tuning::remote();
    }
    Ok(Arc::new(options))
}

#[derive(Clone, Copy)]
struct Given<'a, 'py> {
    name: &'a str,
    value: &'a Bound<'py, PyAny>,
}

impl<'a> Given<'a, '_> {
    fn unless_none<T>(self, convert: fn(Self) -> PyResult<T>) -> PyResult<Option<T>> {
        (!self.value.is_none()).then(|| convert(self)).transpose()
    }

    fn complaint(self, expected: &str) -> String {
        format!("{} must be {expected}, not {:?}", self.name, self.value)
    }

    fn wrong_type(self, expected: &str) -> PyErr {
        PyTypeError::new_err(self.complaint(expected))
    }

    fn wrong_value(self, expected: &str) -> PyErr {
        PyValueError::new_err(self.complaint(expected))
    }

    fn text(self) -> PyResult<&'a str> {
        self.value.cast::<PyString>().map_err(|_| self.wrong_type("a string"))?.to_str()
    }

    fn columns(self) -> PyResult<Patterns> {
        if let Ok(name) = self.text() {
            return Ok(Patterns::from_iter([Pattern::new(name)]));
        }
        let names = self
            .value
            .try_iter()
            .and_then(|names| names.map(|name| name?.extract::<String>()).collect::<PyResult<Vec<_>>>());
        Ok(names.map_err(|_| self.wrong_type("a list of strings"))?.iter().map(|name| Pattern::new(name)).collect())
    }

    fn flag(self) -> PyResult<bool> {
        self.value.extract().map_err(|_| self.wrong_type("True or False"))
    }

    fn new_columns(self) -> PyResult<Vec<String>> {
        let names: Vec<String> = self.value.extract().map_err(|_| self.wrong_type("a list of strings"))?;
        let is_fresh = |index: usize| !names[index].is_empty() && !names[..index].contains(&names[index]);
        if (0..names.len()).all(is_fresh) { Ok(names) } else { Err(self.wrong_value("distinct names")) }
    }

    fn format(self) -> PyResult<&'static str> {
        let expected = || format!("one of {:?}", formats::all().map(|format| format.name).collect::<Vec<_>>());
        formats::named(self.text()?).map(|format| format.name).ok_or_else(|| self.wrong_value(&expected()))
    }

    fn pattern(self) -> PyResult<Regex> {
        let refuse =
            |cause: &str| PyValueError::new_err(format!("{}: {cause}", self.complaint("a regular expression")));
        let text = self.text()?;
        let hint = if text.contains(['{', '}']) { r"; to match a brace, write \{ or \}" } else { "" };
        let pattern = Regex::new(text).map_err(|error| refuse(&format!("{error}{hint}")))?;
        let has_names = pattern.capture_names().flatten().next().is_some();
        has_names.then_some(pattern).ok_or_else(|| refuse("it names no column, as (?P<loss>\\S+) does"))
    }

    fn order(self) -> PyResult<Order> {
        match self.text() {
            Ok("current") => Ok(Order::Current),
            Ok("step") => Ok(Order::Step),
            Ok("written") => Ok(Order::Written),
            _ => Err(self.wrong_value(r#""current", "written" or "step""#)),
        }
    }

    fn template(self) -> PyResult<Template> {
        let expected = r#""key=value", or a template with distinct fields such as "{env}__{seed}__*""#;
        Template::parse(self.text()?).ok_or_else(|| self.wrong_value(expected))
    }

    fn separator(self) -> PyResult<&'a str> {
        Some(self.text()?)
            .filter(|text| !text.is_empty() && !text.contains('\0'))
            .ok_or_else(|| self.wrong_value("some text"))
    }

    fn delimiter(self) -> PyResult<u8> {
        match self.text()?.as_bytes() {
            [delimiter] if DELIMITERS.contains(delimiter) => Ok(*delimiter),
            _ => Err(self.wrong_value(r#"",", ";", "\t" or "|""#)),
        }
    }

    fn dtype_overrides(self) -> PyResult<Vec<(String, Kind)>> {
        let dtype_overrides =
            self.value.cast::<PyMapping>().map_err(|_| self.wrong_type("a mapping from names to Polars types"))?;
        let dtype_override = |item: Bound<PyAny>| {
            let (name, dtype): (String, Bound<PyAny>) = item.extract()?;
            let kind = Kind::from_polars_name(&dtype.to_string()).filter(|kind| !kind.is_list());
            let given = Given { name: &format!("{}[{name:?}]", self.name), value: &dtype };
            Ok((name, kind.ok_or_else(|| given.wrong_value("pl.Boolean, pl.Int64, pl.Float64 or pl.String"))?))
        };
        dtype_overrides.items()?.into_iter().map(dtype_override).collect()
    }

    fn policy(self) -> PyResult<OnBadLines> {
        match self.text() {
            Ok("warn") => Ok(OnBadLines::Warn),
            Ok("error") => Ok(OnBadLines::Error),
            Ok("skip") => Ok(OnBadLines::Skip),
            _ => Err(self.wrong_value(r#""warn", "error" or "skip""#)),
        }
    }

    fn memory_map(self) -> PyResult<Option<bool>> {
        match self.text() {
            Ok("auto") => Ok(None),
            _ => self.value.extract().map(Some).map_err(|_| self.wrong_value(r#""auto", True or False"#)),
        }
    }

    fn threads(self) -> PyResult<NonZero<usize>> {
        /// More would only cost memory.
        const MOST: i64 = 1024;
        let threads = self.value.extract::<i64>().map_err(|_| self.wrong_type("an integer"))?;
        NonZero::new(threads.clamp(0, MOST) as usize).ok_or_else(|| self.wrong_value("at least 1"))
    }
}
