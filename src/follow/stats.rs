//! The summary of a column of the window.

/// NaN stands for what cannot be computed, and one NaN among the values shows in all that sum them up.
#[derive(Clone, Copy, Debug)]
pub struct Stats {
    pub count: usize,
    pub mean: f64,
    /// Of a sample.
    pub std: f64,
    pub min: f64,
    pub max: f64,
    pub last: f64,
}

pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

impl Stats {
    pub fn of(values: &[f64]) -> Self {
        let (count, mean) = (values.len(), mean(values.iter().copied()));
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let extreme = |pick: fn(f64, f64) -> f64| {
            let visibly = |a: f64, b: f64| if a.is_nan() || b.is_nan() { f64::NAN } else { pick(a, b) };
            values.iter().copied().reduce(visibly).unwrap_or(f64::NAN)
        };
        Self {
            count,
            mean,
            std: if count < 2 { f64::NAN } else { (squares / (count - 1) as f64).sqrt() },
            min: extreme(f64::min),
            max: extreme(f64::max),
            last: values.last().copied().unwrap_or(f64::NAN),
        }
    }
}
