//! Which pieces of console output are rows.
//!
//! A scan may start at any piece. So a row belongs to one piece, which looks ahead or back for whatever else it needs.

use std::ops::Range;

use regex_lite::Regex;

use super::above::{Above, REACH};
use super::banners::{self, Banner, Sighting};
use super::header::Header;
use super::outline::{Outline, Survey};
use super::pairs::Pairs;
use super::screen::{End, Piece, Screen};
use super::shapes::{Bar, Keras, Rank, Trace, announces_resume, epoch_heading, epoch_message, is_rule, table_cells};
use super::template::Templates;
use super::{has_a_row, line, numbers};
use crate::base::error::{Position, Result};
use crate::log::{Ending, Out};
use crate::record::{Span, Value, WORKER};
use crate::source::Window;
use crate::syntax::Decoder;

/// What the rows of a scan are for.
pub enum Target<'a, 'o> {
    Out(&'a mut Out<'o>),
    /// The look at a file's head that finds its [`Outline`]. It sees only what more of the file cannot change.
    Survey(&'a mut Survey),
}

/// Reports the rows of the pieces that start in `span`, and returns where it stopped. A `pattern` takes the place of
/// every heuristic.
pub fn scan(
    pattern: Option<&Regex>,
    outline: &Outline,
    window: &mut Window,
    span: Range<u64>,
    target: Target,
) -> Result<u64> {
    let (separator, may_wait) = match &target {
        Target::Out(out) => (out.decoder.names.options().key_sep.clone(), out.ending != Ending::Final),
        Target::Survey(_) => ("/".into(), true),
    };
    let mut rows = RowAssembler {
        templates: Templates::new(window.io.tuning.fast_paths),
        screen: Screen::new(window),
        target,
        may_wait,
        pattern,
        outline,
        above: Above::new(outline),
        separator,
        pairs: Pairs::default(),
        ahead: Piece::default(),
        epoch: None,
        trace: None,
        header: None,
        banner: None,
        position: Position::File,
    };
    let (mut piece, mut end) = (Piece::default(), outline.start.clamp(span.start, span.end.max(span.start)));
    while end < span.end && !matches!(&rows.target, Target::Survey(survey) if survey.has_enough()) {
        let start = if pattern.is_none() { rows.screen.skip(end..span.end, Bar::is_idle)? } else { end };
        if start > end {
            // A redraw may have ended a traceback. It says nothing about an epoch.
            (end, rows.trace) = (start, None);
        } else if rows.screen.read(end, &mut piece)? && rows.take(&piece)? {
            end = piece.bytes.end;
        } else {
            break;
        }
    }
    Ok(end)
}

struct RowAssembler<'a, 'w, 't, 'o> {
    screen: Screen<'a, 'w>,
    target: Target<'t, 'o>,
    /// Whether a later scan comes back to what the file ends in the middle of.
    may_wait: bool,
    pattern: Option<&'a Regex>,
    outline: &'a Outline,
    above: Above<'a>,
    separator: String,
    templates: Templates,
    pairs: Pairs,
    /// The piece that was last looked ahead to.
    ahead: Piece,
    /// The epoch that Keras is in, if any. `None` until a piece has told.
    epoch: Option<Option<i64>>,
    /// What an indented line would stand under. `None` until a piece has told.
    trace: Option<Trace>,
    /// The last line of names, if any is within reach. `None` until a piece has told.
    header: Option<Option<Header>>,
    /// `None` until a piece has told.
    banner: Option<Sighting>,
    /// That of the next row. Only the first row of a piece has an offset.
    position: Position,
}

/// What becomes of a piece that ends in a carriage return.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Stands,
    Redrawn,
    /// The file ends before that shows.
    Open,
}

impl RowAssembler<'_, '_, '_, '_> {
    /// Reports the rows of `piece`. Returns `false` if that has to wait for more of the file.
    fn take(&mut self, piece: &Piece) -> Result<bool> {
        let may_wait = self.may_wait;
        let is_last = piece.end != End::Line && piece.bytes.end == self.screen.window.source.len();
        if is_last && may_wait {
            return Ok(false);
        } else if piece.is_blank() {
            return Ok(true);
        }
        let fate = if piece.end == End::Return { self.fate(piece)? } else { Fate::Stands };
        self.position = Position::Line(piece.bytes.start);
        if fate == Fate::Open && may_wait {
            return Ok(false);
        }
        self.note_banner(piece)?;
        if let Target::Out(out) = &mut self.target
            && announces_resume(&piece.text)
        {
            out.restart(piece.bytes.start, None);
        }
        if self.pattern.is_none() && is_rule(&piece.text) {
            let is_whole = self.read_table(piece.bytes.end)?;
            match is_whole {
                true if self.pairs.is_row() => self.report(piece, true)?,
                false if may_wait && !self.closes_a_table(piece)? => return Ok(false),
                false if self.pairs.is_row() => {
                    if let Target::Out(out) = &mut self.target {
                        out.unfinished(self.screen.window.source, self.position, "table");
                    }
                }
                _ => {}
            }
        } else {
            let text = if self.pattern.is_some() { &piece.text } else { self.outline.split(piece).1 };
            let mut rest = text;
            while let Some(bar) = Bar::find(rest) {
                rest = bar.rest;
                if fate != Fate::Redrawn || !rest.trim_start().is_empty() {
                    self.bar(&bar, piece)?;
                }
            }
            // What was printed after a bar is no version of it.
            if (fate != Fate::Redrawn || rest.len() < text.len()) && !rest.is_empty() {
                self.line(rest, piece)?;
            }
        }
        self.epoch = says_epoch(piece).or(self.epoch);
        self.trace = match Trace::of(&piece.text) {
            Trace::Indented => self.trace.map(Trace::past_a_line),
            part => Some(part),
        };
        if let header @ Some(_) = says_header(self.outline, piece) {
            self.header = Some(header);
        }
        Ok(true)
    }

    /// Brings the last banner up to date with `piece`, in a survey and in a log that needs its banners.
    fn note_banner(&mut self, piece: &Piece) -> Result<()> {
        let outline = self.outline;
        if outline.blocks.names.is_empty() && matches!(self.target, Target::Out(_)) {
            return Ok(());
        } else if let Some(banner) = says_banner(outline, piece) {
            if let Target::Survey(survey) = &mut self.target {
                survey.sections.see_line(banner);
            }
            self.banner = Some(Sighting { banner, start: piece.bytes.start, lines: 0 });
            return Ok(());
        } else if self.banner.is_none() {
            let mut lines = 0;
            let judge = |above: &Piece| {
                let banner = says_banner(outline, above).or((lines > outline.blocks.lines).then_some(Banner::End));
                lines += usize::from(banner.is_none() && is_line_of_block(above));
                banner.map(|banner| Sighting { banner, start: above.bytes.start, lines })
            };
            let above =
                self.screen.look_back(piece.bytes.start.saturating_sub(banners::REACH)..piece.bytes.start, judge)?;
            self.banner = above.or(Some(Sighting { banner: Banner::End, start: 0, lines: 0 }));
        }
        self.banner.iter_mut().for_each(|banner| banner.lines += usize::from(is_line_of_block(piece)));
        Ok(())
    }

    /// The held-out split in whose block `piece` stands.
    fn split_above(&self, piece: &Piece) -> Option<&'static str> {
        let Sighting { banner: Banner::HeldOut(split), start, lines } = self.banner? else { return None };
        let is_near = lines <= self.outline.blocks.lines && piece.bytes.start - start <= banners::REACH;
        (is_near && is_line_of_block(piece)).then_some(split)
    }

    /// The last version of a line counts. A bar of tqdm is another matter, since each count of it is another step.
    fn fate(&mut self, piece: &Piece) -> Result<Fate> {
        let (mut start, mut is_wiped) = (piece.bytes.end, false);
        loop {
            if !self.screen.read(start, &mut self.ahead)? || (self.ahead.end == End::Unwritten && self.may_wait) {
                return Ok(Fate::Open);
            } else if !self.ahead.is_blank() {
                break;
            } else if self.ahead.end == End::Line {
                return Ok(Fate::Stands);
            }
            (start, is_wiped) = (self.ahead.bytes.end, true);
        }
        let is_redrawn = match (Bar::find(&piece.text), Bar::find(&self.ahead.text)) {
            (Some(bar), Some(next)) => bar.count == next.count,
            // `tqdm.write` wipes the bar, prints, and draws the bar again.
            (Some(bar), None) => is_wiped && !bar.is_full(),
            // A bar on standard error has come between a buffered line and its line end.
            (None, next) => next.is_none(),
        };
        Ok(if is_redrawn { Fate::Redrawn } else { Fate::Stands })
    }

    fn bar(&mut self, bar: &Bar, piece: &Piece) -> Result<()> {
        if let Some(pattern) = self.pattern {
            return self.report_match(pattern, bar.text);
        } else if self.read_under_header(bar.text, piece)? {
            return self.report(piece, true);
        }
        self.pairs.clear();
        line::read(&[bar.description, bar.statistics], &self.separator, &mut self.pairs);
        if !self.pairs.has_measure() {
            return self.report_heading(piece);
        }
        self.pairs.leads = Default::default();
        bar.done().inspect(|&done| self.pairs.leads.push(done, b'|'));
        self.report_counted(piece)
    }

    /// Reads `text`, which is all of `piece` or what follows its bars.
    fn line(&mut self, text: &str, piece: &Piece) -> Result<()> {
        if let Target::Out(out) = &mut self.target
            && piece.end == End::Unwritten
            && (self.outline.header.is_some() || has_a_row(text.as_bytes(), self.pattern))
        {
            let mut window = Window::new(self.screen.window.source, self.screen.window.io);
            if out.is_cut(text.as_bytes(), piece.bytes.start, &mut window)? {
                return Ok(());
            }
        }
        match self.pattern {
            Some(pattern) => self.report_match(pattern, text),
            None => self.report_line(text, piece),
        }
    }

    /// Reports the named numbers in `text`, if they make a row.
    fn report_line(&mut self, text: &str, piece: &Piece) -> Result<()> {
        let keras = Keras::of(text);
        match keras {
            // Into a file, older versions print each redraw on a line of its own.
            Some(Keras::Underway) if piece.end == End::Line => return Ok(()),
            Some(Keras::Done) if self.is_interrupted(piece)? => return Ok(()),
            // W&B ends with a summary, which repeats the last values under its own names.
            None if text.starts_with("wandb: ") => return Ok(()),
            // The `0.0ms loss` in this line of Ultralytics is a time.
            None if text.starts_with("Speed: ") && text.contains(" per image") => return Ok(()),
            _ => {}
        }
        if self.read_under_header(text, piece)? {
            return self.report(piece, true);
        }
        self.templates.read(text, &self.separator, &mut self.pairs);
        if self.pairs.iter().next().is_none() {
            if let (Target::Survey(survey), None) = (&mut self.target, &self.outline.header) {
                survey.see_words(piece.bytes.start, text);
            }
            return Ok(());
        } else if self.is_source_code(piece)? {
            return Ok(());
        } else if keras.is_none() {
            return self.report_counted(piece);
        }
        self.pairs.leads = Default::default();
        if let Some(epoch) = self.epoch_of(piece)? {
            self.pairs.prepend_counter("epoch", Value::int(epoch, Span::default()));
        }
        if self.pairs.is_row() { self.report_pairs(piece) } else { Ok(()) }
    }

    /// Reads `text` as a row of the table that it stands in, and returns whether it is one.
    fn read_under_header(&mut self, text: &str, piece: &Piece) -> Result<bool> {
        let (outline, start) = (self.outline, piece.bytes.start);
        let Some(first) = outline.header.as_ref().filter(|first| first.start < start) else { return Ok(false) };
        let floor = start.saturating_sub(REACH);
        if self.header.is_none() {
            self.header = Some(self.screen.look_back(floor..start, |piece| says_header(outline, piece))?);
        }
        let last = self.header.iter().flatten().find(|last| last.start >= floor);
        let header = last.unwrap_or(first);
        if !header.read_validation(text, &self.separator, &mut self.pairs) {
            return Ok(header.read(text, &mut self.pairs));
        }
        // A validation that follows another is that of the best weights, and no point of the curve.
        let judge = |piece: &Piece| match outline.split(piece).1 {
            text if Header::is_total(text) => Some(None),
            text => first.count(text).map(Some),
        };
        let count = self.screen.look_back(floor..start, judge)?.flatten();
        Ok(count.inspect(|&(name, value)| self.pairs.prepend_counter(name, value)).is_some())
    }

    /// Reports the pairs of a line with the counters that the log gives it, if they make a row.
    fn report_counted(&mut self, piece: &Piece) -> Result<()> {
        if matches!(self.target, Target::Survey(_)) {
            return self.report_pairs(piece);
        }
        self.pairs.count_leads(self.outline.leads);
        let is_heading = || self.pairs.counters().any(|(name, _)| self.outline.counter(name).is_some());
        if self.pairs.has_measure() || (self.pairs.is_row() && !is_heading()) {
            self.above.complete(&mut self.pairs, piece, &mut self.screen)?;
            self.report_pairs(piece)?;
        }
        Ok(())
    }

    /// Shows a survey the counters of a bar without a measure, if the bar stays on the screen.
    fn report_heading(&mut self, piece: &Piece) -> Result<()> {
        let is_wanted = matches!(self.target, Target::Survey(_)) && piece.end == End::Line;
        if is_wanted { self.report_pairs(piece) } else { Ok(()) }
    }

    /// Whether a callback's message has ended a full bar of Keras 3, which is then drawn again with its validation.
    fn is_interrupted(&mut self, piece: &Piece) -> Result<bool> {
        let is_early = piece.text.contains('━') && !piece.text.contains(" - val_");
        Ok(is_early && self.screen.read(piece.bytes.end, &mut self.ahead)? && epoch_message(&self.ahead.text).is_some())
    }

    fn epoch_of(&mut self, piece: &Piece) -> Result<Option<i64>> {
        if self.epoch.is_none() {
            self.epoch = self.screen.look_back(0..piece.bytes.start, says_epoch)?.or(Some(None));
        }
        Ok(self.epoch.flatten())
    }

    fn is_source_code(&mut self, piece: &Piece) -> Result<bool> {
        let part = Trace::of(&piece.text);
        if part == Trace::Indented && self.trace.is_none() {
            let mut is_past_a_line = false;
            let judge = |piece: &Piece| {
                let part = Some(Trace::of(&piece.text)).filter(|_| !piece.is_blank())?;
                is_past_a_line |= part == Trace::Indented;
                (part != Trace::Indented).then(|| if is_past_a_line { part.past_a_line() } else { part })
            };
            self.trace = self.screen.look_back(0..piece.bytes.start, judge)?.or(Some(Trace::Other));
        }
        Ok(part.is_place() || (part == Trace::Indented && self.trace.is_some_and(Trace::is_place)))
    }

    /// Reads the table that starts at `start`, if one does, and returns whether the file goes on past its end.
    fn read_table(&mut self, mut start: u64) -> Result<bool> {
        self.pairs.clear();
        let mut group = String::new();
        while self.screen.read(start, &mut self.ahead)?
            && (self.ahead.end != End::Unwritten || is_rule(&self.ahead.text))
        {
            start = self.ahead.bytes.end;
            let Some((name, value)) = table_cells(&self.ahead.text) else {
                if self.ahead.is_blank() {
                    continue;
                }
                return Ok(true);
            };
            match numbers::whole(value) {
                _ if value.is_empty() && name.ends_with('/') => group = name.trim_start().into(),
                Some(value) if name.starts_with(' ') => {
                    self.pairs.push(&format!("{group}{}", name.trim_start()), value)
                }
                Some(value) if !name.is_empty() => self.pairs.push(name, value),
                _ => {}
            }
        }
        Ok(false)
    }

    /// Whether the `rule` at the end of the file has a table above it, and no line below it yet.
    fn closes_a_table(&mut self, rule: &Piece) -> Result<bool> {
        let is_in_table = |piece: &Piece| (!piece.is_blank()).then(|| table_cells(&piece.text).is_some());
        Ok(rule.bytes.end == self.screen.window.source.len()
            && self.screen.look_back(0..rule.bytes.start, is_in_table)? == Some(true))
    }

    fn report_pairs(&mut self, piece: &Piece) -> Result<()> {
        self.report(piece, false)
    }

    fn report(&mut self, piece: &Piece, is_table: bool) -> Result<()> {
        let ((rank, text), split) = (self.outline.split(piece), self.split_above(piece));
        let out = match &mut self.target {
            Target::Out(out) => out,
            Target::Survey(survey) => {
                survey.sections.see_row(&self.pairs, self.banner.map_or(0, |banner| banner.lines));
                survey.see(piece.bytes.start, Rank::split(&piece.text, true).0, text, &self.pairs, is_table);
                return Ok(());
            }
        };
        let Decoder { record, slots, names, .. } = &mut *out.decoder;
        record.clear();
        let mut clash = None;
        for (name, value) in self.pairs.iter() {
            let column = match split.filter(|_| self.outline.blocks.names.contains(name)) {
                Some(split) => names.intern(&[split, &self.separator, name].concat()),
                None => names.intern(self.outline.spelling(name, &self.pairs)),
            };
            clash = slots.set(record, column, value).map(|_| column).or(clash);
        }
        if let Some(worker) = rank.worker().filter(|_| !self.pairs.has(WORKER)) {
            let text = record.keep(|out| out.extend(worker.as_bytes()));
            slots.set(record, names.intern(WORKER), Value::text(text));
        }
        clash.inspect(|&column| out.clash(self.position, column));
        out.row(&[], std::mem::replace(&mut self.position, Position::File))
    }

    /// Reports the groups of `pattern`, if `text` matches it.
    fn report_match(&mut self, pattern: &Regex, text: &str) -> Result<()> {
        let (Some(groups), Target::Out(out)) = (pattern.captures(text), &mut self.target) else { return Ok(()) };
        let Decoder { record, slots, names, .. } = &mut *out.decoder;
        record.clear();
        for (name, group) in pattern.capture_names().zip(groups.iter()).filter_map(|(name, group)| name.zip(group)) {
            let cell = group.as_str().trim();
            let text = record.keep(|out| out.extend(cell.as_bytes()));
            let other = if cell.is_empty() { Value::NULL } else { Value::text(text) };
            slots.set(
                record,
                names.intern(name),
                numbers::whole(cell).map_or(other, |number| Value { text, ..number }),
            );
        }
        out.row(&[], std::mem::replace(&mut self.position, Position::File))
    }
}

/// What `piece` says about the epoch of the next line of Keras. A finished epoch leaves none to `evaluate`.
fn says_epoch(piece: &Piece) -> Option<Option<i64>> {
    let is_finished = || piece.end == End::Line && Keras::of(&piece.text) == Some(Keras::Done);
    epoch_heading(&piece.text)
        .or_else(|| epoch_message(&piece.text))
        .map(Some)
        .or_else(|| is_finished().then_some(None))
}

/// The names in `piece`, if it is a line of them in a log that prints tables.
fn says_header(outline: &Outline, piece: &Piece) -> Option<Header> {
    outline.header.as_ref().and_then(|_| Header::of(piece.bytes.start, outline.split(piece).1))
}

/// What `piece` says as a banner. One process of several cannot speak for the rows of the others.
fn says_banner(outline: &Outline, piece: &Piece) -> Option<Banner> {
    let (rank, text) = outline.split(piece);
    let banner = Banner::of(text).filter(|_| is_line_of_block(piece))?;
    Some(if rank.worker().is_some() { Banner::End } else { banner })
}

/// Whether `piece` counts as a line below a banner. Bars and other redraws come and go.
fn is_line_of_block(piece: &Piece) -> bool {
    piece.end != End::Return && !piece.is_blank() && Bar::find(&piece.text).is_none()
}
