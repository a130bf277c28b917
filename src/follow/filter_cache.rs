//! A filter on the runs of a followed sweep, which is asked again only when a run or its parameters have changed.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::seen::Dependencies;
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Call;
use crate::discover::{Missing, Run};
use crate::sweep::Candidate;

/// The last verdict on every run under a root.
#[derive(Clone, Default)]
pub struct FilterCache {
    runs: Vec<Arc<Known>>,
    kept: Vec<bool>,
    has_looked: bool,
}

struct Known {
    run: Run,
    /// The files that its parameters depend on.
    files: Dependencies,
    candidate: Candidate,
}

impl FilterCache {
    /// Drops the runs that the options' filter does not keep, if there is one. Notes come only with a new verdict.
    ///
    /// A name that no run has is an error at the first look only. Later, it may be a run that has gone, not a slip.
    pub fn apply(&mut self, runs: &mut Vec<Run>, root: &Path, call: &Call) -> Result<Notes> {
        let mut notes = Notes::default();
        let Some(filter) = &call.options.filter else { return Ok(notes) };
        let call = &Call { options: &Candidate::options(call.options).into(), ..*call };
        let before: HashMap<&str, &Arc<Known>> = self.runs.iter().map(|known| (&*known.run.name, known)).collect();
        let now = call.map_small(runs, |run| match before.get(&*run.name) {
            Some(&old) if old.run.is_same(run) && old.files.stands(call.options) => Ok(old.clone()),
            old => {
                let files = old.map(|old| old.files.clone()).unwrap_or_default();
                let (candidate, files) = files.record(call, |fs| Candidate::read(run, root, fs));
                Ok(Arc::new(Known { run: run.clone(), files, candidate: candidate? }))
            }
        })?;
        if !now.is_empty() && !now.iter().map(Arc::as_ptr).eq(self.runs.iter().map(Arc::as_ptr)) {
            let missing = if self.has_looked { Missing::MayAppear } else { Missing::IsAnError };
            let candidates: Vec<_> = now.iter().map(|known| &known.candidate).collect();
            self.kept = Candidate::judge(&candidates, filter, missing, root, call, &mut notes)?;
        }
        (self.runs, self.has_looked) = (now, true);
        let mut kept = self.kept.iter();
        runs.retain(|_| kept.next() == Some(&true));
        Ok(notes)
    }
}
