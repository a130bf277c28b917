//! A parameter's distribution, which says what the float that Optuna stores for it stands for.

use std::sync::Arc;

use foldhash::HashMap;

use crate::syntax::json;

/// As much of a distribution as its values depend on. Optuna lets a name keep only distributions that are equal here.
#[derive(PartialEq)]
pub enum Distribution {
    Float {
        is_log: bool,
    },
    Int {
        is_log: bool,
    },
    /// The float is an index into these, each of which is JSON.
    Choice(Vec<String>),
}

/// The distributions met so far, by their JSON. A study has few, and repeats them for every trial.
#[derive(Clone, Default)]
pub struct Distributions(HashMap<Vec<u8>, Option<Arc<Distribution>>>);

impl Distributions {
    /// `None` if it is of no known kind.
    pub fn get(&mut self, json: &[u8]) -> Option<Arc<Distribution>> {
        match self.0.get(json) {
            Some(known) => known.clone(),
            None => self.0.entry(json.into()).or_insert(Distribution::parse(json).map(Arc::new)).clone(),
        }
    }
}

impl Distribution {
    /// Reads `{"name": …, "attributes": {…}}`, or the short form, in which `type` stands among the attributes.
    fn parse(json: &[u8]) -> Option<Self> {
        let kind = json::text(json::member(json, "name").or_else(|| json::member(json, "type"))?)?;
        let attributes = json::member(json, "attributes").unwrap_or(json);
        let is_log = kind.contains("Log") || json::member(attributes, "log") == Some(b"true");
        Some(match kind.trim_end_matches("Distribution") {
            "Float" | "float" | "Uniform" | "LogUniform" | "DiscreteUniform" => Self::Float { is_log },
            "Int" | "int" | "IntUniform" | "IntLogUniform" => Self::Int { is_log },
            "Categorical" | "categorical" => {
                let choices = items(json::member(attributes, "choices")?)?;
                Self::Choice(choices.into_iter().map(|choice| String::from_utf8_lossy(choice).into()).collect())
            }
            _ => return None,
        })
    }

    /// The JSON of the value that `stored` stands for. `None` if it stands for none.
    pub fn value(&self, stored: f64) -> Option<String> {
        match self {
            Self::Float { .. } => Some(json::float(stored)),
            Self::Int { .. } => stored.is_finite().then(|| format!("{:.0}", stored.trunc() + 0.0)),
            Self::Choice(choices) => choices.get(stored as usize).filter(|_| stored >= 0.0).cloned(),
        }
    }
}

/// The items of the JSON list `json`, each as it is written.
pub fn items(json: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut parser, mut items) = (jiter::Jiter::new(json).with_allow_inf_nan(), Vec::new());
    let mut next = parser.next_array().ok()?;
    while let Some(peek) = next {
        let start = parser.current_index();
        parser.known_skip(peek).ok()?;
        items.push(&json[start..parser.current_index()]);
        next = parser.array_step().ok()?;
    }
    Some(items)
}
