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
    /// The float is an index into these.
    Categorical(Vec<Choice>),
}

/// One value of a categorical parameter, as JSON.
pub struct Choice(String);

/// Choices are equal as they are in Python, where `0`, `0.0` and `False` are, except that NaN equals itself.
impl PartialEq for Choice {
    fn eq(&self, other: &Self) -> bool {
        let number = |Self(json): &Self| json.parse::<f64>().ok().or(json.parse::<bool>().ok().map(f64::from));
        self.0 == other.0 || number(self).is_some_and(|value| Some(value) == number(other))
    }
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
                let choices = json::items(json::member(attributes, "choices")?)?;
                Self::Categorical(
                    choices.into_iter().map(|json| Choice(String::from_utf8_lossy(json).into())).collect(),
                )
            }
            _ => return None,
        })
    }

    /// The JSON of the value that `stored` stands for. `None` if it stands for none.
    pub fn value(&self, stored: f64) -> Option<String> {
        match self {
            Self::Float { .. } => Some(json::float(stored)),
            Self::Int { .. } => stored.is_finite().then(|| format!("{:.0}", stored.trunc() + 0.0)),
            Self::Categorical(choices) => {
                choices.get(stored as usize).filter(|_| stored >= 0.0).map(|choice| choice.0.clone())
            }
        }
    }
}
