//! What is known about particular writers, as rows of one table.

use crate::base::pattern::Pattern;
use crate::log::Folder;

/// What a name in a run's folder stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// The file is the main log, without a look at any other, if the folder also holds this one.
    MainBeside(&'static str),
    /// The file is the main log, whatever lies beside it.
    Main,
    /// The file is the main log if it has a row in the format that its name means. Home-made tables have such names too.
    MainIfReadable,
    /// The file repeats this main log in another form.
    CopyOf(&'static str),
    /// The file lies beside logs, and never is one.
    NoLog,
    /// The subfolder holds a log of the folder above it.
    Container,
    /// The folder was a link to the newest run beside it, until someone copied or uploaded it.
    Shortcut,
    /// The file may hold a run's final scores, or only say how far it has come.
    Scores,
}

use Convention::*;

/// VisualDL's records are binary, though they end in `.log`.
pub const VISUALDL: &str = "*vdlrecords.*";

/// Lower-case names, each of which may have a `*` at its start, or at both ends.
const CONVENTIONS: &[(&str, Convention)] = &[
    // Ray Tune
    ("result.json", MainBeside("params.json")),
    ("progress.csv", CopyOf("result.json")),
    ("*tfevents*", CopyOf("result.json")),
    ("*experiment_state*", NoLog),
    ("*variant-state*", NoLog),
    ("*search_gen_state*", NoLog),
    ("error.txt", NoLog),
    // Stable-Baselines3, its forerunners and RL Zoo
    ("*.monitor.csv", Main),
    ("*monitor.csv", MainIfReadable),
    ("*monitor.json", Main),
    ("progress.json", MainBeside("progress.csv")),
    ("progress.json", MainBeside("params.json")),
    ("progress.json", MainIfReadable),
    ("progress.csv", MainIfReadable),
    ("progress.csv", MainBeside("params.json")),
    ("command.txt", NoLog),
    ("sb3_log", Container),
    ("sb3_logs", Container),
    // Spinning Up
    ("progress.txt", MainBeside("config.json")),
    // Lightning
    ("metrics.csv", MainBeside("hparams.yaml")),
    // Ultralytics and YOLOv5
    ("results.csv", MainBeside("args.yaml")),
    ("results.csv", MainBeside("opt.yaml")),
    // Hugging Face
    ("*tokenizer*", NoLog),
    ("*special_tokens*", NoLog),
    ("*vocab*", NoLog),
    ("*.index.json", NoLog),
    ("merges.txt", NoLog),
    // CatBoost
    ("learn", Container),
    // Weights & Biases
    ("latest-run", Shortcut),
    ("wandb-metadata.json", NoLog),
    // ML-Agents
    ("training_status.json", NoLog),
    ("timers.json", NoLog),
    // VisualDL
    (VISUALDL, NoLog),
    // MMEngine
    ("vis_data", Container),
    // Sample Factory
    (super::parts::HIDDEN, Container),
    // Anyone
    ("*config.json", NoLog),
    ("*params.json", NoLog),
    ("*args.json", NoLog),
    ("*requirements*", NoLog),
    ("*readme*", NoLog),
    ("*license*", NoLog),
    ("tb", Container),
    ("*_tb", Container),
    ("*tb_log*", Container),
    ("*tblog*", Container),
    ("*tensorboard*", Container),
    ("tboard", Container),
    ("events", Container),
    ("tfevents", Container),
    ("tf", Container),
    ("tf_logs", Container),
    ("log", Container),
    ("logs", Container),
    ("summary", Container),
    ("summaries", Container),
    ("*summary*", Scores),
    ("*result*", Scores),
    ("*score*", Scores),
    ("*metric*", Scores),
    ("*eval*", Scores),
    ("*final*", Scores),
    ("progress.json", Scores),
    ("progress.txt", Scores),
    ("scalars.json", Scores),
];

/// The conventions on a [plain name](crate::log::plain_name).
pub fn of(name: &str) -> impl Iterator<Item = Convention> {
    CONVENTIONS
        .iter()
        .filter(move |(pattern, _)| Pattern::matches_ends(pattern, name))
        .map(|&(_, convention)| convention)
}

/// Whether the file in `folder` with this plain name is the main log by its writer's convention.
pub fn makes_main(name: &str, folder: &Folder) -> bool {
    of(name).any(|convention| if let MainBeside(other) = convention { folder.holds(other) } else { convention == Main })
}

/// Whether the lower-case `name` follows `convention`.
#[inline]
pub fn says(name: &str, convention: Convention) -> bool {
    CONVENTIONS.iter().any(|&(pattern, known)| known == convention && Pattern::matches_ends(pattern, name))
}

#[cfg(test)]
mod tests {
    use super::{CONVENTIONS, says};

    #[test]
    fn every_row_matches_the_name_that_it_spells() {
        for &(pattern, convention) in CONVENTIONS {
            assert!(says(&pattern.replace('*', "x"), convention), "{pattern}");
        }
    }
}
