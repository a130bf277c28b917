//! The `evaluations.npz` of Stable-Baselines3's `EvalCallback`: arrays with a row for each evaluation, written anew at each.

mod npz;

use std::sync::OnceLock;

use crate::base::error::{Error, Position, Result, excerpt};
use crate::log::{Access, Extent, Format, Out, Sniff, Whole};
use crate::source::Window;
use crate::syntax::json::{self, Flattener, Root};
use npz::{Array, Refusal};

pub static FORMAT: Format =
    Format { file_names: &["*.npz"], sniff, is_last_resort: true, ..Format::new("evaluations", Access::Whole(load)) };

const ZIP: &[u8] = b"PK\x03\x04";
const TIMESTEPS: &str = "timesteps";
/// The means that `EvalCallback` prints, each with the array that it is of.
const MEANS: [(&str, &str); 2] = [("mean_reward", "results"), ("mean_ep_length", "ep_lengths")];

fn sniff(head: &[u8]) -> Sniff {
    const FIRST_NAME: usize = 30;
    let has_timesteps = head.get(FIRST_NAME..).is_some_and(|rest| rest.starts_with(b"timesteps.npy"));
    if head.starts_with(ZIP) && has_timesteps { Sniff::Yes } else { Sniff::No }
}

fn load(window: &mut Window) -> Result<Box<dyn Whole>> {
    let source = window.source;
    let archive = source.read_all(window.io.cancellation)?;
    let without_rows = |extent| Evaluations { arrays: Vec::new(), left_out: Vec::new(), rows: Vec::new(), extent };
    let refuse = |cause: String| source.unless_torn(Error::log(source.path(), cause));
    Ok(Box::new(match npz::arrays(&archive) {
        Ok(arrays) => Evaluations::of(arrays).map_err(refuse)?,
        Err(Refusal::Other(cause)) => return Err(refuse(cause)),
        Err(Refusal::Unfinished) if !archive.iter().zip(ZIP).all(|(own, expected)| own == expected) => {
            return Err(refuse("not an .npz file: it is no zip archive".into()));
        }
        Err(Refusal::Unfinished) if source.may_be_mid_write() && !archive.is_empty() => return Err(source.raced()),
        Err(Refusal::Unfinished) if archive.is_empty() => without_rows(Extent::Nothing),
        Err(Refusal::Unfinished) if source.is_live() => without_rows(Extent::Cut),
        Err(Refusal::Unfinished) => return Err(refuse("the archive is cut short, and has no whole rows".into())),
    }))
}

struct Evaluations {
    /// Those with a row for each evaluation, the timesteps first.
    arrays: Vec<(String, Array)>,
    /// The names of the others.
    left_out: Vec<String>,
    /// Each evaluation as a JSON object, once it has been asked for.
    rows: Vec<OnceLock<Vec<u8>>>,
    extent: Extent,
}

impl Evaluations {
    fn of(mut found: Vec<(String, Option<Array>)>) -> Result<Self, String> {
        found.sort_by_key(|(name, _)| name != TIMESTEPS);
        let count = match found.first() {
            Some((name, Some(array))) if name == TIMESTEPS && array.width.is_none() => array.rows,
            _ => return Err(format!("not the evaluations of an EvalCallback: it has no list of {TIMESTEPS:?}")),
        };
        let (mut arrays, mut left_out) = (Vec::new(), Vec::new());
        for (name, array) in found {
            match array.filter(|array| array.rows == count) {
                Some(array) => arrays.push((name, array)),
                None => left_out.push(name),
            }
        }
        Ok(Self { arrays, left_out, rows: vec![OnceLock::new(); count], extent: Extent::All })
    }

    fn json(&self, row: usize) -> Vec<u8> {
        let mean = |(column, of): (&'static str, &str)| {
            let (_, array) = self.arrays.iter().find(|(name, _)| name == of)?;
            Some((column, json::float(array.mean(row))))
        };
        let mut own = self.arrays.iter().map(|(name, array)| (name.as_str(), array.json(row)));
        json::object(own.next().into_iter().chain(MEANS.into_iter().filter_map(mean)).chain(own))
    }
}

impl Whole for Evaluations {
    fn records(&self) -> usize {
        self.rows.len()
    }

    fn emit(&self, index: usize, out: &mut Out) -> Result<()> {
        // Every read that has any row has the last, so each is told once.
        for name in self.left_out.iter().filter(|_| index + 1 == self.rows.len()) {
            let name = excerpt(name.as_bytes());
            out.doubt(
                Position::File,
                &format!("the array {name} lacks a row of numbers for each evaluation; left out"),
            );
        }
        let text = self.bytes(index);
        match Flattener::new(Root::Log).parse(text, out.decoder) {
            Ok(clash) => {
                clash.inspect(|&column| out.clash(Position::File, column));
                out.row(text, Position::File)
            }
            Err(fault) => out.bad(Position::File, fault.describe(text)),
        }
    }

    fn bytes(&self, index: usize) -> &[u8] {
        self.rows[index].get_or_init(|| self.json(index))
    }

    fn extent(&self) -> Extent {
        self.extent
    }
}
