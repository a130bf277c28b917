//! Following a composite log: each component has a feed of its part, and this joins what they bring.

use std::path::Path;
use std::sync::Arc;

use super::bookmark::Bookmark;
use super::feed::{Context, Feed, Kept, News, Rows, Start, keep_last};
use crate::base::error::Result;
use crate::call::Call;
use crate::engine::Ends;
use crate::engine::join::merge::{Key, Sequences, key_of};
use crate::engine::join::strays::Strays;
use crate::log::{Composite, Join, Log, WALL_TIME};
use crate::record::{ColumnId, Kind, Names, OwnedRow, Record, Scope, Slots, Value, Verdict, WORKER};
use crate::syntax::Decoder;
use crate::table::Pick;

/// The fewest rows that a component keeps, so that a late row of another component can still be joined with them.
const LEAST_KEPT: usize = 64;

/// The feed of a composite log. A row that gains values from another component is handed over again, whole.
pub struct Joined {
    log: Log,
    composite: Arc<Composite>,
    components: Vec<Followed>,
    window: Rows,
    /// Whether a component has changed since `window` was made.
    is_stale: bool,
    /// Whether a component has gained a row with the `having` column since then, or a resume.
    has_news: bool,
    /// As they stood when the news were last handed over.
    bookmarks: Vec<(Arc<Path>, Bookmark)>,
    was_idle: bool,
}

struct Followed {
    feed: Box<dyn Feed>,
    /// What it has brought, until all components have been asked.
    news: News,
    is_failing: bool,
}

impl Joined {
    /// `feeds` are those of the components of `log`, in order.
    pub fn new(log: &Log, composite: Arc<Composite>, feeds: Vec<Box<dyn Feed>>) -> Self {
        let components =
            feeds.into_iter().map(|feed| Followed { feed, news: News::default(), is_failing: false }).collect();
        let mut feed = Self {
            log: log.clone(),
            composite,
            components,
            window: Rows::new(),
            is_stale: true,
            has_news: true,
            bookmarks: Vec::new(),
            was_idle: false,
        };
        feed.keep_bookmarks();
        feed
    }

    fn keep_bookmarks(&mut self) {
        self.bookmarks.clear();
        for Followed { feed, .. } in &mut self.components {
            // A file that has not been entered yet is still to be entered at its bookmark.
            let awaited: Vec<_> = feed.starts().into_iter().map(|start| start.bookmark().cloned()).collect();
            self.bookmarks.extend(feed.bookmarks().into_iter().enumerate().map(|(file, (path, bookmark))| {
                (path.clone(), awaited.get(file).cloned().flatten().unwrap_or_else(|| bookmark.clone()))
            }));
        }
    }

    fn ask_components(&mut self, context: &mut Context) -> Result<()> {
        let awaits = |part: &mut Followed| part.feed.starts().iter().any(|start| start.bookmark().is_some());
        // A new file is not read until the others have found their bookmarks, so that its rows can be joined with theirs.
        let is_resuming = self.is_stale && self.components.iter_mut().any(awaits);
        let scope = if self.composite.join == Join::SideBySide { Scope::ALL_ROWS } else { Scope::default() };
        let count = self.components.len();
        let size = rows_to_join(context).max(LEAST_KEPT);
        for (index, part) in self.components.iter_mut().enumerate() {
            if is_resuming && !awaits(part) {
                continue;
            }
            let result = self.composite.within(index, context.call, context.decoder, |call, decoder| {
                decoder.relaxing(scope, |decoder| {
                    part.feed.update(&mut Context { call, decoder, notes: context.notes, size, wanted: usize::MAX })
                })
            });
            self.is_stale |= !part.feed.was_idle();
            self.has_news |= part.feed.is_near_resume() && !part.feed.was_idle();
            part.is_failing &= result.is_err();
            context.tolerate(result.map(|news| part.news.append(news)), &mut part.is_failing, count)?;
        }
        Ok(())
    }

    /// Joins `sequences`, and returns the last `n` joined rows that have a part that `is_new`, less those filtered out.
    fn join(&self, sequences: &[Vec<Kept>], n: usize, is_new: impl Fn(Pick) -> bool, names: &mut Names) -> Vec<Kept> {
        let counters: Vec<_> = self.composite.counters.iter().map(|name| names.intern_quietly(name)).collect();
        let (wall_time, worker) = (names.intern_quietly(WALL_TIME), names.intern_verbatim_quietly(WORKER));
        let kept = |(component, row): Pick| &sequences[component as usize][row as usize];
        let key = |component: usize, row: usize| {
            let row = sequences[component][row].row.as_row();
            let number = |&column| row.get(column).map(|value| row.unwrapped(value).unwrap_or(value));
            if self.composite.join == Join::InTurn { component as Key } else { key_of(counters.iter().map(number)) }
        };
        let metrics = |pick: Pick| {
            let cells = kept(pick).row.record.cells.iter().filter(|cell| cell.value.kind != Kind::Null);
            cells.map(|cell| cell.column).filter(|&column| column != wall_time && !counters.contains(&column))
        };
        let clash = |a: Pick, b: Pick| {
            metrics(a).any(|column| names.get(column).is_held && metrics(b).any(|other| other == column))
        };
        let lens: Vec<_> = sequences.iter().map(Vec::len).collect();
        let picks = match self.composite.join {
            Join::SideBySide => {
                let time =
                    |component: usize, row: usize| sequences[component][row].row.as_row().get(wall_time)?.as_float();
                let strays = Strays::find(&lens, key, time);
                let key = |component, row| strays.key(component, row).unwrap_or_else(|| key(component, row));
                Sequences::whole(lens.into_iter(), key).last_shared(n, clash, |row| row.iter().copied().any(&is_new))
            }
            _ => Sequences::whole(lens.into_iter(), key).last(n),
        };

        let (mut joined, mut slots) = (Vec::new(), Slots::default());
        for picks in picks.unwrap_or_default().iter() {
            let last = picks[picks.len() - 1];
            let label = &self.composite.components[picks[0].0 as usize].worker;
            if picks.len() == 1 && label.is_none() && names.admits_all() {
                joined.push(kept(last).clone());
                continue;
            }
            let mut record = Record::default();
            picks.iter().for_each(|&pick| add_cells(&mut record, &mut slots, kept(pick), wall_time));
            if let Some(label) = label {
                let text = record.keep(|out| out.extend(label.as_bytes()));
                record.push(worker, Value::text(text));
            }
            if matches!(names.admit(&mut record, &[]), Verdict::Keep) {
                joined.push(Kept { row: Arc::new(OwnedRow { record, line: Vec::new() }), ..kept(last).clone() });
            }
        }
        joined
    }

    /// The new rows of the join.
    fn join_news(&self, names: &mut Names) -> Vec<Kept> {
        let is_shared = self.composite.join == Join::SideBySide;
        // A component's older rows take part too, since another component's new row may share their step.
        let old =
            |part: &Followed| if is_shared { part.feed.window().len().saturating_sub(part.news.count) } else { 0 };
        let rows =
            |part: &Followed| part.feed.window().iter().take(old(part)).cloned().chain(part.news.iter()).collect();
        let mut sequences: Vec<Vec<_>> = self.components.iter().map(rows).collect();
        // A log that carries another on repeats it up to that step, so the two must not both be handed over.
        if let ([earlier, later], Some(after)) = (&mut sequences[..], self.after())
            && !earlier.is_empty()
        {
            let step = names.intern_quietly(&self.composite.counters[0]);
            later.retain(|kept| kept.row.as_row().get(step).and_then(Value::as_float) > Some(after));
        }
        self.join(
            &sequences,
            usize::MAX,
            |(component, row)| row as usize >= old(&self.components[component as usize]),
            names,
        )
    }

    /// The step after which the last component carries on the one before it, if it does.
    fn after(&self) -> Option<f64> {
        self.composite.components.last()?.after
    }

    fn renew_window(&mut self, context: &mut Context) -> Result<()> {
        let windows = || self.components.iter().map(|part| part.feed.window());
        // The rows that `having` admits may be any distance apart, and a later attempt replaces rows of an earlier one.
        let needs_engine = match self.composite.join {
            Join::InTurn => {
                self.after().is_some() || windows().next_back().is_some_and(|last| last.len() < context.size)
            }
            Join::Interleaved => false,
            Join::SideBySide => context.decoder.names.having().is_some(),
        };
        if !needs_engine {
            let last =
                |window: &Rows| window.range(window.len().saturating_sub(rows_to_join(context))..).cloned().collect();
            let sequences: Vec<_> = windows().map(last).collect();
            self.window = self.join(&sequences, context.size, |_| true, &mut context.decoder.names).into();
        } else if self.is_waiting() {
            return Ok(());
        } else if self.has_news {
            let bookmarks = self.components.iter().flat_map(|part| part.feed.bookmarks());
            let ends: Ends =
                bookmarks.filter_map(|(path, bookmark)| Some((path.clone(), bookmark.offset()?))).collect();
            self.window = context.read_window(&self.log, &ends)?;
        }
        keep_last(&mut self.window, context.size);
        self.has_news = false;
        Ok(())
    }
}

/// How many rows of each component the window is joined from. The first only tells whether the next is a [stray](Strays).
fn rows_to_join(context: &Context) -> usize {
    context.size.saturating_add(1)
}

/// Adds the values of `kept` to `record`. A joined row has the latest time of its parts.
fn add_cells(record: &mut Record, slots: &mut Slots, kept: &Kept, wall_time: ColumnId) {
    let row = kept.row.as_row();
    for cell in row.record.cells.iter().filter(|cell| cell.value.kind != Kind::Null) {
        let value = record.copy(cell.value, row);
        let earlier = slots.set(record, cell.column, value);
        if let Some(time) = earlier.filter(|time| cell.column == wall_time && time.as_float() > value.as_float()) {
            slots.set(record, wall_time, time);
        }
    }
}

impl Feed for Joined {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        if self.is_stale {
            for name in self.composite.counters.iter().map(|name| &**name).chain([WALL_TIME]) {
                let column = context.decoder.names.intern_quietly(name);
                context.decoder.names.hold(column);
            }
        }
        self.ask_components(context)?;
        self.was_idle = !self.is_stale;
        if self.was_idle {
            return Ok(News::default());
        }
        let has_any = self.components.iter().any(|part| part.news.count > 0);
        let rows = if has_any { self.join_news(&mut context.decoder.names) } else { Vec::new() };
        let is_rewrite = self.components.iter().any(|part| part.news.is_rewrite);
        self.has_news |= is_rewrite || !rows.is_empty() || (has_any && self.composite.join == Join::InTurn);
        self.renew_window(context)?;

        self.components.iter_mut().for_each(|part| part.news = News::default());
        self.keep_bookmarks();
        self.is_stale =
            self.starts().iter().any(|start| start.bookmark().is_some()) || (self.has_news && self.is_waiting());
        let (count, unwanted) = (rows.len(), rows.len().saturating_sub(context.wanted));
        Ok(News { count, is_rewrite, ..News::of(rows.into_iter().skip(unwanted), context.size) })
    }

    fn was_idle(&self) -> bool {
        self.was_idle
    }

    fn is_waiting(&self) -> bool {
        self.components.iter().any(|part| part.feed.is_waiting())
    }

    fn is_near_resume(&self) -> bool {
        self.components.iter().any(|part| part.feed.is_near_resume())
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        self.components.iter_mut().flat_map(|part| part.feed.starts()).collect()
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    /// A new feed takes over at the bookmarks.
    fn adopt(&mut self, _: &Log) -> bool {
        false
    }

    fn columns(&self, decoder: &mut Decoder, call: &Call) -> Vec<(ColumnId, Kind)> {
        let mut columns = Vec::new();
        for (index, part) in self.components.iter().enumerate() {
            columns
                .extend(self.composite.within(index, call, decoder, |call, decoder| part.feed.columns(decoder, call)));
        }
        columns.extend(self.log.has_workers().then(|| (decoder.names.intern_verbatim(WORKER), Kind::Text)));
        columns
    }

    fn bookmarks(&self) -> Vec<(&Arc<Path>, &Bookmark)> {
        self.bookmarks.iter().map(|(path, bookmark)| (path, bookmark)).collect()
    }
}
