//! Lengths of time, for people.

/// Rounded down, in the largest unit of which there are at least two.
pub fn spell(seconds: f64) -> String {
    let units = [("d", 86_400.0), ("h", 3_600.0), ("min", 60.0)];
    let (unit, size) = units.into_iter().find(|(_, size)| seconds >= 2.0 * size).unwrap_or(("s", 1.0));
    format!("{:.0} {unit}", (seconds / size).floor())
}
