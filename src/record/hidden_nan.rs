//! Hugging Face's Trainer leaves NaN out of the loss that it logs, so a broken run reports a perfect loss of 0.
//!
//! Only the gradient norm in the same row gives it away. Readers return both as written, and verdicts take such a loss
//! for NaN.

use super::{Span, Value};

/// Each name that Trainer gives its loss, with that of its gradient norm: in its state and console, and in trackers.
pub const NORM_BESIDE_LOSS: [(&str, &str); 2] = [("loss", "grad_norm"), ("train/loss", "train/grad_norm")];

/// The place in [`NORM_BESIDE_LOSS`] of the loss with this name.
pub fn loss_index(name: &str) -> Option<usize> {
    NORM_BESIDE_LOSS.iter().position(|&(loss, _)| loss == name)
}

/// The place in [`NORM_BESIDE_LOSS`] of the gradient norm with this name.
pub fn norm_index(name: &str) -> Option<usize> {
    NORM_BESIDE_LOSS.iter().position(|&(_, norm)| norm == name)
}

/// Whether this column is a loss or a gradient norm, which have to be seen together in each row.
pub fn involves(name: &str) -> bool {
    loss_index(name).or(norm_index(name)).is_some()
}

/// NaN if `loss` is exactly 0 and the `norm` of its row is not finite, and otherwise `loss`.
#[inline]
pub fn revealed(loss: Value, norm: impl FnOnce() -> Option<Value>) -> Value {
    let is_hidden =
        loss.as_float() == Some(0.0) && norm().and_then(Value::as_float).is_some_and(|own| !own.is_finite());
    if is_hidden { Value::float(f64::NAN, Span::default()) } else { loss }
}
