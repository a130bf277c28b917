//! How long a run was meant to train, and how much of that it has done.

use super::ends::Ends;
use crate::base::words;
use crate::record::{Cell, Names};

/// What a budget is given in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// Steps of an environment.
    Timesteps,
    /// Steps of an optimiser.
    Steps,
    Epochs,
    Episodes,
}

use Unit::*;

/// The names of the parameters that are budgets, the most telling first.
const BUDGETS: [(&str, Unit); 26] = [
    ("total_timesteps", Timesteps),
    ("n_timesteps", Timesteps),
    ("num_env_steps", Timesteps),
    ("train_for_env_steps", Timesteps),
    ("max_steps", Steps),
    ("max_train_steps", Steps),
    ("total_training_steps", Steps),
    ("num_train_steps", Steps),
    ("training_steps", Steps),
    ("train_steps", Steps),
    ("total_steps", Steps),
    ("max_iters", Steps),
    ("max_iterations", Steps),
    ("train_iters", Steps),
    ("num_iterations", Steps),
    ("iters", Steps),
    ("max_update", Steps),
    ("num_train_epochs", Epochs),
    ("max_epochs", Epochs),
    ("total_epochs", Epochs),
    ("num_epochs", Epochs),
    ("n_epochs", Epochs),
    ("epochs", Epochs),
    ("max_episodes", Episodes),
    ("num_episodes", Episodes),
    ("n_episodes", Episodes),
];

/// A parameter that may be a run's budget.
#[derive(Clone, Copy)]
pub struct Budget {
    pub name: &'static str,
    pub unit: Unit,
    pub total: f64,
}

impl Budget {
    /// Those among a run's `parameters`, of which a later cell overrides an earlier one, in the order of [`BUDGETS`].
    pub fn all_in<'a>(parameters: impl Iterator<Item = &'a Cell>, names: &Names) -> Vec<Self> {
        /// An evaluation, an environment or a schedule may have a length of the same name.
        const OTHERS: [&str; 7] = ["eval", "evaluation", "test", "val", "env", "scheduler", "warmup"];
        let mut totals = [None; BUDGETS.len()];
        for cell in parameters {
            let (Some(total), name) = (cell.value.as_float(), &*names.get(cell.column).text) else { continue };
            let own = name.rsplit(['/', '.']).next().unwrap_or(name);
            let own =
                own.rsplit(&*names.options().key_sep).next().filter(|_| names.options().key_sep != "_").unwrap_or(own);
            let place = BUDGETS.iter().position(|(budget, _)| budget.eq_ignore_ascii_case(own));
            if let Some(place) = place.filter(|_| !words::has_any(&name[..name.len() - own.len()], &OTHERS)) {
                // Trainer and Lightning write -1 for no limit.
                totals[place] = Some(total).filter(|&total| total > 0.0 && total.is_finite());
            }
        }
        BUDGETS
            .into_iter()
            .zip(totals)
            .filter_map(|((name, unit), total)| Some(Self { name, unit, total: total? }))
            .collect()
    }

    /// The column among `ends` that counts in its unit.
    pub fn counter<'a>(&self, ends: &'a Ends) -> Option<&'a str> {
        let counters = ends.counters();
        // W&B's own step counts the calls that logged something.
        let counting = |units: &[&str]| {
            let fits = |name: &&str| *name != "_step" && words::counted(name).is_some_and(|own| units.contains(&own));
            counters.iter().copied().find(fits)
        };
        match self.unit {
            Timesteps => counting(&["timestep", "interact", "globalstep", "step"]),
            // Beside episodes or timesteps, `max_steps` is the length of an episode.
            Steps if self.name == "max_steps" && counting(&["episode", "timestep"]).is_some() => None,
            // A step that starts again counts the batches of an epoch.
            Steps => counting(&["globalstep", "step", "iteration", "iter", "itr", "it", "update"])
                .filter(|name| ends.values(name).is_sorted() || counting(&["epoch"]).is_none()),
            // PPO makes so many passes over each batch.
            Epochs if self.name == "n_epochs" && counting(&["episode", "timestep"]).is_some() => None,
            Epochs => counting(&["epoch", "ep"]),
            Episodes => counting(&["episode", "ep"]),
        }
    }
}
