//! The sign of a Ray Tune trial that was restored from a checkpoint, in its `result.json` and its `progress.csv`.

use memchr::{memrchr, memrchr_iter};

use crate::base::error::Result;
use crate::source::Window;
use crate::syntax::lines::line_start_before;

/// Counts a trial's results, and goes on from the checkpoint's count.
pub const ITERATION: &str = "training_iteration";
/// Counts the results of the present process.
pub const SINCE_RESTORE: &str = "iterations_since_restore";

/// How many rows a trial has logged since it was last restored. `None` if it never was, or is no trial.
///
/// The two counts are equal until a restore, so the last row tells. `counts` finds them in a line, in the order above.
pub fn rows_since(
    window: &mut Window,
    body: std::ops::Range<u64>,
    counts: impl Fn(&[u8]) -> Option<[i64; 2]>,
) -> Result<Option<usize>> {
    // The last line may be unfinished or damaged.
    for lines in [1, 3] {
        let start = line_start_before(window, body.clone(), lines)?;
        let text = window.get(start..body.end)?;
        let line_before = |end| &text[memrchr(b'\n', &text[..end]).map_or(0, |start| start + 1)..end];
        if let Some([iteration, since]) = memrchr_iter(b'\n', text).map(line_before).find_map(&counts) {
            return Ok((iteration != since).then_some(since.max(0) as usize));
        } else if text.ends_with(b"}\n") {
            break;
        }
    }
    Ok(None)
}
