//! Noticing that a CSV file is being written again, in place, to make room for a new column.

use std::time::Duration;

use super::lines::{Scanner, Syntax};
use super::whole_lines;
use crate::base::error::Result;

impl Scanner<'_> {
    /// SB3 widens a table by overwriting it from the start. Meanwhile it ends in old rows, which are too short, and
    /// the line where new meets old can look like a row that was never written.
    pub fn may_be_half_overwritten(&mut self) -> Result<bool> {
        let (Syntax::Csv(dialect), None) = (&self.layout.syntax, self.layout.monitor) else { return Ok(false) };
        let end = whole_lines(&mut self.window)?;
        let start = self.boundary_before(end, 1)?.min(end);
        Ok(dialect.is_short(self.window.get(start..end)?))
    }

    /// Fails as a race if a live table's header is no longer what was read. A writer that adds a column changes
    /// the header first, so rows that were read before this passes belong under it.
    pub fn check_header(&self) -> Result<()> {
        let (source, watch) = (self.window.source, self.call.watch);
        match (&self.layout.syntax, self.layout.monitor) {
            (Syntax::Csv(dialect), None) if source.is_live() => dialect
                .heads(&source.read(0, self.body().start as usize, watch)?)
                .then_some(())
                .ok_or_else(|| source.raced()),
            _ => Ok(()),
        }
    }

    /// Fails as a race if the file was just written, looks half overwritten, and goes on changing.
    pub fn await_overwrite(&mut self) -> Result<()> {
        let (source, call) = (self.window.source, self.call);
        if source.may_be_mid_write() && self.may_be_half_overwritten()? {
            for _ in (0..20).take_while(|_| source.may_be_mid_write()) {
                call.io().sleep(Duration::from_millis(5))?;
                if call.options.store.stamp(source.path()).ok() != Some(source.stamp()) {
                    return Err(source.raced());
                }
            }
        }
        Ok(())
    }
}
