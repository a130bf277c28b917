//! Fewer points, and the same picture.
//!
//! A column of pixels shows no more of a line than its lowest value, its highest, and where the line leaves it. So a
//! line of any length is drawn from three points a pixel, and no spike is lost at any zoom.

use std::ops::{Range, RangeInclusive};

/// The indexes, in order, of the points that draw `lines` over `view` on so many `pixels`. `xs` must ascend.
///
/// The nearest point on either side of the view is among them, since the line runs on to it. A value that is not
/// finite breaks a line, so a pixel that has any keeps one.
pub fn thin(xs: &[f64], lines: &[&[f64]], view: RangeInclusive<f64>, pixels: usize) -> Vec<usize> {
    let (low, high) = view.into_inner();
    let first = xs.partition_point(|&x| x < low);
    let end = first + xs[first..].partition_point(|&x| x <= high);
    let around = first.saturating_sub(1)..xs.len().min(end + 1);
    if end - first <= pixels.saturating_mul(3) {
        return around.collect();
    }
    let mut kept = vec![around.start, first, around.end - 1];
    let mut start = first;
    for pixel in 1..=pixels.max(1) {
        // In this form no difference can overflow.
        let share = pixel as f64 / pixels as f64;
        let edge = low * (1.0 - share) + high * share;
        let stop = if pixel >= pixels { end } else { start + xs[start..end].partition_point(|&x| x < edge) };
        if start < stop {
            kept.extend(lines.iter().flat_map(|ys| extremes(ys, start..stop)).flatten());
            kept.push(stop - 1);
        }
        start = stop;
    }
    kept.sort_unstable();
    kept.dedup();
    kept
}

/// Where in `range` the lowest and the highest finite value are, and the first that is not finite.
fn extremes(ys: &[f64], range: Range<usize>) -> [Option<usize>; 3] {
    let [mut lowest, mut highest, mut broken] = [None; 3];
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    for (index, &y) in range.clone().zip(&ys[range]) {
        // Nearly every value lies between the two so far, which NaN does not.
        if (low..=high).contains(&y) {
            continue;
        } else if !y.is_finite() {
            broken.get_or_insert(index);
            continue;
        }
        if y < low {
            (low, lowest) = (y, Some(index));
        }
        if y > high {
            (high, highest) = (y, Some(index));
        }
    }
    [lowest, highest, broken]
}

#[cfg(test)]
mod tests {
    use super::thin;

    #[test]
    fn each_pixel_keeps_its_lowest_highest_and_last_value_and_its_break() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            // The edges of the pixels are whole numbers, and no point lies on one.
            let (pixels, width, low) = (random.usize(1..40), random.usize(1..60), random.usize(..500));
            let xs: Vec<_> = (0..3000).filter(|_| random.u8(..) > 40).map(|x| f64::from(x) + 0.5).collect();
            let mut value = |_| [f64::NAN, f64::INFINITY].get(random.usize(..200)).copied().unwrap_or(random.f64());
            let ys: Vec<_> = xs.iter().map(&mut value).collect();
            let high = low + pixels * width;
            let kept = thin(&xs, &[&ys], low as f64..=high as f64, pixels);

            assert!(kept.is_sorted_by(|a, b| a < b) && kept.len() <= 4 * pixels + 3);
            assert!(xs[kept[0]] < low as f64 || kept[0] == 0);
            assert!(xs[kept[kept.len() - 1]] > high as f64);
            for left in (low..high).step_by(width) {
                let picture = |points: &mut dyn Iterator<Item = usize>| {
                    let points: Vec<_> =
                        points.filter(|&at| (left..left + width).contains(&(xs[at] as usize))).collect();
                    let finite = || points.iter().map(|&at| ys[at]).filter(|y| y.is_finite());
                    let is_broken = finite().count() < points.len();
                    (finite().reduce(f64::min), finite().reduce(f64::max), points.last().copied(), is_broken)
                };
                assert_eq!(picture(&mut kept.iter().copied()), picture(&mut (0..xs.len())));
            }
        }
    }

    #[test]
    fn any_view_is_allowed() {
        let xs: Vec<_> = (0..100).map(f64::from).collect();
        assert_eq!(thin(&[], &[&[]], 0.0..=1.0, 5), [0; 0]);
        assert_eq!(thin(&xs, &[&xs], 200.0..=300.0, 5), [99]);
        assert_eq!(thin(&xs, &[&xs], 50.0..=40.0, 5), [49, 50]);
        assert_eq!(thin(&xs, &[&xs], f64::MIN..=f64::MAX, 0), [0, 99]);
    }
}
