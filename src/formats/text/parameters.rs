//! The settings that a job prints before its first row. They are parsed, and never evaluated.

use foldhash::HashSet;
use memchr::memmem;

use super::outline::Outline;
use super::screen::Piece;
use super::shapes::{is_code, table_cells};
use super::tokens::LEVELS;
use crate::base::error::Result;
use crate::base::{secrets, words};
use crate::call::Options;
use crate::log::Embedded;
use crate::source::Window;
use crate::syntax::{json, python};

/// The most bytes that are searched.
const HEAD: u64 = 256 << 10;
/// So many brackets are tried, each of which may cost a pass over the head.
const TRIES: usize = 32;
/// A number whose name ends in one of these tells a list of settings from one of versions or devices.
const USUAL: [&[&str]; 9] = [
    &["lr"],
    &["learning", "rate"],
    &["batch", "size"],
    &["batchsize"],
    &["seed"],
    &["epochs"],
    &["max", "epoch"],
    &["iterations"],
    &["iters"],
];
/// What the classes end in whose instances are printed settings.
const CLASSES: [&str; 8] =
    ["Namespace", "Arguments", "Args", "Config", "Configuration", "Hyperparameters", "Params", "Options"];
/// How the lines start that neither are settings nor end a list of them. nanoGPT names each file that it prints,
/// and Lightning each kind of device.
const ASIDES: [&str; 7] =
    ["#", "nohup: ", "Overriding config with ", "GPU available", "TPU available", "IPU available", "HPU available"];
/// What the fields of a data class are annotated with.
const TYPES: [&str; 4] = ["int", "float", "str", "bool"];

/// Names, each with its value as JSON.
type Members = Vec<(String, String)>;

/// Finds argparse's `Namespace(...)`, else a dict or a `TrainingArguments(...)`, else a list of settings.
pub fn printed(window: &mut Window, options: &Options) -> Result<Option<Embedded>> {
    let outline = Outline::of(window)?;
    let has_start = !outline.counters.is_empty();
    let end = if has_start { outline.start } else { window.source.len() };
    let (mut piece, mut text) = (Piece::default(), String::new());
    for raw in window.get(0..end.min(HEAD))?.split_inclusive(|&byte| byte == b'\n') {
        piece.set(0, raw);
        text.extend([without_actor(outline.split(&piece).1), "\n"]);
    }
    // Only its names tell a dict of settings from a row in a log without counters, or from a first validation.
    let is_settings = |members: &Members| {
        let results = members.iter().filter(|member| is_result(member)).count();
        // Among dozens of settings, one may well be named like a metric.
        members.len() > 1 && (results == 0 || (has_usual(members) && (has_start || 20 * results < members.len())))
    };
    let found =
        || openings(&text).take(TRIES).filter_map(|(name, start)| Some((name, python::printed_members(start)?)));
    let others = || {
        let candidates =
            dumped(&text).into_iter().chain(found().map(|(_, members)| members)).chain(listed(&text, &options.key_sep));
        candidates.chain(in_lines_of_pairs(&text)).filter(is_settings).min_by_key(|members| !has_usual(members))
    };
    let mut members = match found().find(|(name, members)| *name == "Namespace" && !members.is_empty()) {
        Some((_, arguments)) if has_usual(&arguments) => of_last_start(&arguments, window, end)?.unwrap_or(arguments),
        // The arguments may only name a file of settings, which is printed next.
        Some((_, arguments)) => [arguments, others().filter(has_usual).unwrap_or_default()].concat(),
        None => others().unwrap_or_default(),
    };
    // A record without a usual name is of one part of the job, such as its model.
    if has_start && !has_usual(&members) {
        let is_alone = members.is_empty();
        members.extend(scattered(&text).filter(|(name, value)| is_alone || is_usual(name, value.as_bytes())));
    }
    // A warning of Python that falls into a list looks like one more setting.
    members.retain(|(name, _)| !(name.starts_with(char::is_uppercase) && name.ends_with("Warning")));
    Ok((!members.is_empty()).then(|| Embedded { json: object(members), is_text: true }))
}

/// The arguments of the last training that was appended from the offset `start` on, since the latest values are its own.
///
/// They have most of the names of the `first`, unlike those of a model that is loaded on the way.
fn of_last_start(first: &Members, window: &mut Window, start: u64) -> Result<Option<Members>> {
    const OPENING: &str = "Namespace(";
    let (len, names) = (window.source.len(), HashSet::from_iter(first.iter().map(|(name, _)| name)));
    let is_alike = |own: &Members| {
        5 * own.iter().filter(|(name, _)| names.contains(name)).count() >= 4 * own.len().max(names.len())
    };
    let end = window.get(start.max(len.saturating_sub(HEAD))..len)?;
    let is_outermost = |&at: &usize| {
        let line = memchr::memrchr(b'\n', &end[..at]).unwrap_or(0);
        memmem::find(&end[line..at], OPENING.as_bytes()).is_none()
    };
    let mut later = end.len();
    Ok(memmem::rfind_iter(end, OPENING).take(TRIES).filter(is_outermost).find_map(|at| {
        let printed = &end[at..std::mem::replace(&mut later, at)];
        let members = python::printed_members(&String::from_utf8_lossy(&printed[OPENING.len() - 1..]));
        // An evaluation prints its arguments too, and so does a start that fails.
        members.filter(|own| is_alike(own) && super::has_training(printed))
    }))
}

/// The config that OpenMMLab's libraries print as Python, up to the next line with a time.
fn dumped(text: &str) -> Option<Members> {
    let lines = text.split_once(" - Config:\n")?.1.split_inclusive('\n');
    let source: String = lines.take_while(|line| !line.starts_with(|first: char| first.is_ascii_digit())).collect();
    let config = python::assignments(&source);
    let members =
        json::members(&config)?.into_iter().map(|(name, value)| (name, String::from_utf8_lossy(value).into()));
    Some(members.collect())
}

/// Drops the `(Runner pid=7) ` that Ray puts before each line of an actor.
fn without_actor(line: &str) -> &str {
    let split = line.strip_prefix('(').and_then(|line| line.split_once(") "));
    split.filter(|(actor, _)| actor.contains("pid=")).map_or(line, |(_, rest)| rest)
}

/// Whether a member is a number that is named like a metric, and not like its weight or its rate.
fn is_result((name, value): &(String, String)) -> bool {
    let is_number = value.parse::<f64>().is_ok() || value.starts_with("\"tensor(");
    words::is_score(name) && is_number
}

/// Whether `name` is that of the best result or of its epoch, unlike `best_of` and `keep_best`.
fn is_best(name: &str) -> bool {
    let rest =
        name.get(.."best".len()).filter(|start| start.eq_ignore_ascii_case("best")).map(|best| &name[best.len()..]);
    rest.is_some_and(|rest| words::counter(rest).is_some() || words::is_score(rest))
}

fn has_usual(members: &Members) -> bool {
    members.iter().any(|(name, value)| is_usual(name, value.as_bytes()))
}

/// Whether `value` is a number with a [usual](USUAL) name, or an object that holds one.
fn is_usual(name: &str, value: &[u8]) -> bool {
    if value.starts_with(b"{") {
        return json::members(value).unwrap_or_default().iter().any(|(name, value)| is_usual(name, value));
    }
    is_usual_name(name) && str::from_utf8(value).is_ok_and(|own| own.parse::<f64>().is_ok())
}

fn is_usual_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words = Vec::from_iter(words::of(&name));
    USUAL.iter().any(|usual| words.ends_with(usual))
}

/// The brackets that may open settings: the first of each line, and each later one of a class.
///
/// Each comes with the name of its class, if it has one, and is `text` from there on.
fn openings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    lines.filter(|(_, line)| !line.starts_with("  ") && !is_code(line)).flat_map(move |(start, line)| {
        let found = line.match_indices(['(', '{']).filter_map(move |(index, bracket)| {
            let name = line[..index].rsplit(|char: char| !char.is_alphanumeric()).next()?;
            let is_class = CLASSES.iter().any(|end| name.ends_with(end));
            let has_keys = || text[start + index + 1..].trim_start().starts_with(['\'', '"']);
            (if bracket == "(" { is_class } else { has_keys() }).then(|| (name, &text[start + index..]))
        });
        // One that opens inside the first is part of that.
        let is_outside = move |rest: &str| {
            let before = &text[start..text.len() - rest.len()];
            before.matches(['(', '{']).count() == before.matches([')', '}']).count()
        };
        let is_wanted = move |&(place, (_, rest)): &(usize, (&str, &str))| {
            place == 0 || (rest.starts_with('(') && is_outside(rest))
        };
        found.take(TRIES).enumerate().filter(is_wanted).map(|(_, opening)| opening)
    })
}

/// The runs of lines with a setting each that are long enough and have a usual name. In one, a later line overrides.
fn listed(text: &str, separator: &str) -> Option<Members> {
    const FEWEST: usize = 4;
    let is_aside = |line: &str| {
        let is_item = line.starts_with("- ") && !line.contains([':', '=']);
        // A logger may put its time before a rule.
        let is_rule =
            !line.contains(char::is_alphanumeric) || (line.ends_with("-----") && !line.contains(char::is_alphabetic));
        is_rule || is_item || ASIDES.iter().any(|start| line.starts_with(start))
    };
    let settings = text.lines().filter(|line| !is_aside(line.trim())).map(Setting::of);
    let is_outcome = |setting: &Option<Setting>| setting.as_ref().is_some_and(|own| is_best(own.name));
    let settings: Vec<_> = settings.filter(|setting| !is_outcome(setting)).collect();
    let runs = settings.split(Option::is_none).map(|run| nested(&Vec::from_iter(run.iter().flatten()), separator));
    merged(runs.filter(|run| run.len() >= FEWEST && has_usual(run)).map(|run| json::last_of_each(run).collect()))
}

/// All of `groups` in one. A later one that has a result, or names a setting again, is left out: it is about something
/// else, such as a model that was loaded.
fn merged(groups: impl Iterator<Item = Members>) -> Option<Members> {
    let mut names = HashSet::default();
    let is_new = |group: &Members| {
        let is_new = names.is_empty() || group.iter().all(|own| !names.contains(&own.0) && !is_result(own));
        names.extend(group.iter().filter(|_| is_new).map(|(name, _)| name.clone()));
        is_new
    };
    groups.take(TRIES).filter(is_new).reduce(|all, more| [all, more].concat())
}

/// Names each of `settings` under the headings that it is indented below, as in YAML. A title is no heading.
fn nested(settings: &[&Setting], separator: &str) -> Members {
    let (mut members, mut headings) = (Members::new(), Vec::<&Setting>::new());
    for (index, &setting) in settings.iter().enumerate() {
        headings.retain(|heading| heading.holds(setting));
        let is_title = || {
            let is_capitalized =
                setting.name.starts_with(char::is_uppercase) && setting.name.ends_with(char::is_lowercase);
            is_capitalized || (index == 0 && settings[1..].iter().all(|later| setting.holds(later)))
        };
        if !setting.value.is_empty() {
            let names: Vec<_> = headings.iter().chain([&setting]).map(|own| own.name).collect();
            members.push((names.join(separator), python::printed(setting.value)));
        } else if !is_title() {
            headings.push(setting);
        }
    }
    members
}

/// What a line ends in, after whatever its logger puts first: `lr: 0.1`, `lr = 0.1`, `--lr 0.1`, `| lr | 0.1 |`, or
/// Megatron's `lr ...... 0.1`.
struct Setting<'a> {
    name: &'a str,
    value: &'a str,
    /// Where the name starts in its line.
    column: usize,
}

impl<'a> Setting<'a> {
    fn of(line: &'a str) -> Option<Self> {
        /// The most words in a name, as in `Initial actor learning rate`.
        const WORDS: usize = 5;
        if let Some((name, value)) = table_cells(line).filter(|(name, _)| !name.trim().is_empty()) {
            return Some(Self { name: name.trim(), value, column: 0 });
        } else if let option @ Some(_) = Self::as_option(line) {
            return option;
        }
        let line = line.split(" # ").next().filter(|line| !line.starts_with("class "))?.trim_end();
        let dotted = line.split_once(" ...").map(|(name, value)| (name, value.trim_start_matches('.')));
        let assigned = || {
            let (target, value) =
                line.split_once('=').filter(|(_, value)| !value.contains('=') && !value.contains(": "))?;
            let annotated = target.rsplit_once(':').filter(|(_, kind)| TYPES.contains(&kind.trim()));
            Some((annotated.map_or(target, |(name, _)| name), value))
        };
        let (before, value) = dotted
            .or_else(assigned)
            .or_else(|| line.rsplit_once(" set to "))
            .or_else(|| {
                [": ", ":\t"].into_iter().filter_map(|colon| line.rsplit_once(colon)).max_by_key(|own| own.0.len())
            })
            .or_else(|| line.strip_suffix(':').zip(Some("")))?;
        let whole = before.trim_end();
        let before = whole.strip_suffix(')').and_then(|own| own.rsplit_once(" (")).map_or(whole, |(name, _)| name);
        let phrase = before.rsplit(|char| char != ' ' && !is_in_name(char)).next()?;
        let phrase = phrase.rsplit("  ").next()?.rsplit("- ").next()?.rsplit(" with ").next()?.trim_start();
        // A logger's prefix has numbers and levels in it.
        let is_plain = |word: &str| word.contains(char::is_lowercase) && word.chars().all(char::is_alphabetic);
        let is_phrase = phrase.split(' ').count() <= WORDS && phrase.split(' ').all(is_plain);
        let name = if is_phrase { phrase } else { before.split_whitespace().next_back()? };
        let column = before.len() - name.len();
        let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(|char| char == ' ' || is_in_name(char));
        // A remark, as in `Batch size (per device) = 8`, stays in the name. Measurements have theirs too.
        let is_wanted = before == whole || (is_usual_name(name) && !whole[column..].contains(['=', ':']));
        (is_name && is_wanted).then(|| Self { name: &whole[column..], value: value.trim(), column })
    }

    /// The `--lr 0.1` that is all that `line` says after its logger's level. Text that could be a secret is left blank.
    fn as_option(line: &'a str) -> Option<Self> {
        let (before, option) = line.split_once("--")?;
        let (name, value) = option.split_once(' ').map(|(name, value)| (name, value.trim()))?;
        let is_alone = words::of(before).last().is_none_or(|last| LEVELS.contains(&last));
        let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(is_in_name);
        let is_value = !value.starts_with(['=', ':']) && (!value.contains(' ') || value.starts_with(['[', '(']));
        let value = if secrets::is_harmless_option(name, value) { value } else { "" };
        (is_alone && is_name && is_value).then_some(Self { name, value, column: 0 })
    }

    /// Whether `later` is indented below it. Names that are aligned at their ends only look so, unless by YAML's two spaces.
    fn holds(&self, later: &Self) -> bool {
        let is_aligned = later.column + later.name.len() == self.column + self.name.len();
        later.column > self.column && (!is_aligned || later.column - self.column == 2)
    }
}

/// The pairs such as `lr=0.1` or `lr:0.1` in `line`.
fn pairs(line: &str) -> impl Iterator<Item = (String, String)> {
    line.split([' ', ',', '|', ';', '\t', '(', ')']).filter_map(|token| {
        // A colon also stands in paths and after the names of files, so it counts only before a plain number.
        let is_setting = |(name, value): &(&str, &str)| !name.contains('.') && value.parse::<f64>().is_ok();
        let token = token.trim_start_matches('-');
        let (name, value) = token.split_once('=').or_else(|| token.split_once(':').filter(is_setting))?;
        let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(is_in_name);
        (is_name && !value.is_empty() && !value.contains('[')).then(|| (name.into(), python::printed(value)))
    })
}

/// The settings in `line`, if it is all cells such as `lr: 0.1, batch size: 8`.
fn cells(line: &str) -> Option<Members> {
    let cells = line.split(" | ").flat_map(|cell| cell.split(", "));
    let settings = cells.map(|cell| {
        Setting::of(cell).filter(|own| !own.value.is_empty() && !own.value.contains([' ', '(', ')', '[', ']']))
    });
    settings.map(|own| own.map(|own| (own.name.into(), python::printed(own.value)))).collect()
}

/// The lines with several [`pairs`] or [`cells`], among which is a usual name.
fn in_lines_of_pairs(text: &str) -> Option<Members> {
    const FEWEST: usize = 3;
    let lines = text.lines().filter(|line| !is_code(line) && !line.contains('('));
    let lines = lines.map(|line| {
        cells(line)
            .filter(|cells| cells.len() >= FEWEST && !cells.iter().any(is_result))
            .unwrap_or_else(|| pairs(line).collect())
    });
    merged(lines.filter(|members: &Members| members.len() >= FEWEST && has_usual(members)))
}

/// The settings with telling names, where a job mentions each among other messages.
fn scattered(text: &str) -> impl Iterator<Item = (String, String)> {
    let listed = |cell| Setting::of(cell).map(|own| (own.name.into(), python::printed(own.value)));
    // A model prints each of its layers with its arguments, and a warning proposes other settings.
    let is_other = |line: &str| {
        let line = line.trim_start();
        line.starts_with("def ") || (line.starts_with('(') && line.contains("): ")) || line.contains("Warning: ")
    };
    let all = text.lines().filter(move |line| !is_code(line) && !is_other(line)).flat_map(move |line| {
        let cells = cells(line).unwrap_or_else(|| line.split(" | ").filter_map(listed).collect());
        cells.into_iter().chain(pairs(line).map(|(name, value)| (of_adapter(name, line), value)))
    });
    all.filter(|(name, value)| {
        let is_plain = !value.is_empty() && value != "\"\"" && !value.contains([' ', '(', ')', '|']);
        is_usual(name, value.as_bytes()) || (words::may_be_setting(name) && is_plain)
    })
}

/// In a `line` about LoRA, the `r` and the `alpha` are those of the adapter.
fn of_adapter(name: String, line: &str) -> String {
    let is_own = matches!(&*name, "r" | "alpha") && words::has_any(line, &["lora", "qlora"]);
    if is_own { format!("lora_{name}") } else { name }
}

fn is_in_name(char: char) -> bool {
    char.is_alphanumeric() || matches!(char, '_' | '.' | '-')
}

/// The JSON object of `members`. Of several with one name, the first counts.
fn object(mut members: Members) -> String {
    let mut seen = HashSet::default();
    members.retain(|(name, _)| !name.is_empty() && seen.insert(name.clone()));
    String::from_utf8_lossy(&json::object(members)).into()
}
