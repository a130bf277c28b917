//! Which folder a run is a part of, so that it can take that folder's parameters.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::Run;
use super::parts::is_container;
use crate::base::error::Result;
use crate::base::words;
use crate::log::Folder;

/// Sets [`Run::whole`] in each of `runs`. `others` are further runs, which may lie above them.
///
/// No folder is listed twice, and only where a name or a log above suggests a part.
pub fn link_parts(
    runs: &mut [Run],
    others: &[Run],
    root: &Path,
    list: impl Fn(&Path) -> Result<Arc<Folder>>,
) -> Result<()> {
    let parts: Vec<_> = (0..runs.len()).filter(|&index| runs[index].may_be_a_part).collect();
    if parts.is_empty() {
        return Ok(());
    }
    let logged = runs.iter().chain(others).filter(|run| run.claim.is_none() && run.log.is_some());
    let mut tree =
        Tree { root, list, logged: logged.map(|run| (&*run.folder.path, run)).collect(), met: HashMap::default() };
    let parents = parts.iter().map(|&index| tree.whole_of(&runs[index].folder.path)).collect::<Result<Vec<_>>>()?;
    parts.into_iter().zip(parents).for_each(|(index, whole)| runs[index].whole = whole);
    Ok(())
}

struct Tree<'a, L> {
    root: &'a Path,
    list: L,
    /// The runs that have a log of their own, by their folder.
    logged: HashMap<&'a Path, &'a Run>,
    met: HashMap<PathBuf, Option<Arc<Run>>>,
}

impl<L: Fn(&Path) -> Result<Arc<Folder>>> Tree<'_, L> {
    fn whole_of(&mut self, path: &Path) -> Result<Option<Arc<Run>>> {
        let root = self.root;
        let above = || path.ancestors().skip(1).take_while(|above| above.starts_with(root));
        let Some(parent) = above().next() else { return Ok(None) };
        if is_named(path, words::is_split)
            || is_named(path, is_container)
            || above().any(|up| self.logged.contains_key(up))
        {
            self.at(parent)
        } else if is_named(parent, is_container) {
            // A folder called `logs` that holds several runs is a sweep.
            Ok(self.at(parent)?.filter(|container| container.folder.subfolders().count() == 1))
        } else {
            Ok(None)
        }
    }

    /// The folder at `path` as a run, even if it has no log. `None` if it cannot be listed.
    fn at(&mut self, path: &Path) -> Result<Option<Arc<Run>>> {
        if let Some(met) = self.met.get(path) {
            return Ok(met.clone());
        }
        let run = match self.logged.get(path) {
            Some(&run) => run.clone(),
            None => match (self.list)(path) {
                Ok(folder) => Run::new(String::new(), folder, None, None),
                Err(error) if error.ends_call() => return Err(error),
                Err(_) => return Ok(None),
            },
        };
        let run = Some(Arc::new(Run { whole: self.whole_of(path)?, ..run }));
        self.met.insert(path.into(), run.clone());
        Ok(run)
    }
}

fn is_named(path: &Path, test: fn(&str) -> bool) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(test)
}
