//! Giving up on a fast path that does not pay.

/// How many more times to try for a run of rows. A long run earns more, so only a log without any stops the attempts.
#[derive(Clone, Copy, Debug)]
pub struct Tries(usize);

impl Tries {
    /// Allows `count` tries, if the fast path `is_allowed` at all.
    pub fn new(count: usize, is_allowed: bool) -> Self {
        Self(if is_allowed { count } else { 0 })
    }

    #[inline]
    pub fn are_left(self) -> bool {
        self.0 > 0
    }

    /// Counts one try, which gave a run of `rows`.
    pub fn spend(&mut self, rows: usize) {
        /// A shorter run gains less than its set-up costs.
        const WORTH_A_TRY: usize = 4;
        self.0 = self.0.saturating_sub(1) + rows / WORTH_A_TRY;
    }
}
