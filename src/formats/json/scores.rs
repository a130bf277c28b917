//! A document that is one object of final scores, and so one row.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Place, Position, Result};
use crate::base::words;
use crate::log::{Extent, Out, Whole};
use crate::syntax::json;

pub struct Scores {
    pub path: Arc<Path>,
    pub text: Vec<u8>,
}

/// Whether the object in `text`, or one just inside it, has a number that is named like a score.
///
/// So has one with `metrics/test/auc`. Under any other key than a split, that deep, it would be one of several runs.
pub fn has_metric(text: &[u8]) -> bool {
    let members = json::members(text).unwrap_or_default();
    let by_split = members.iter().filter(|(key, _)| words::is_filler(key)).filter_map(|(_, own)| json::members(own));
    let is_scored =
        |(key, own): (String, &[u8])| words::is_split(&key) && has_score(&json::members(own).unwrap_or_default());
    has_score(&members) || by_split.flatten().any(is_scored)
}

fn has_score(members: &[(String, &[u8])]) -> bool {
    let is_score = |(key, value): &(String, &[u8])| {
        let is_setting = words::has_any(key, &["lr", "rate", "epsilon", "weight", "coef", "scale"])
            && !words::has_any(key, &["success", "error", "win"]);
        !is_setting
            && matches!(value.first(), Some(b'-' | b'0'..=b'9' | b'N'))
            && (words::is_metric(key) || words::is_measure(key))
    };
    members
        .iter()
        .any(|member| is_score(member) || json::members(member.1).is_some_and(|inner| inner.iter().any(is_score)))
}

impl Whole for Scores {
    fn records(&self) -> usize {
        1
    }

    fn emit(&self, _: usize, out: &mut Out) -> Result<()> {
        super::emit(&self.text, Place { path: self.path.clone(), position: Position::File }, out)
    }

    fn bytes(&self, _: usize) -> &[u8] {
        &self.text
    }

    fn extent(&self) -> Extent {
        Extent::All
    }
}
