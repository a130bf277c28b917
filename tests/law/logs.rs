//! Seeded logs that are mostly steady, as real ones are, with every kind of damage now and then.

use fastrand::Rng;

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn line_end(random: &mut Rng) -> &'static str {
    pick(random, &["\n", "\n", "\r\n", "\r\r\n"])
}

fn number(random: &mut Rng) -> String {
    match random.u8(..4) {
        0 => random.i32(-5..500).to_string(),
        1 => format!("{:e}", random.f64()),
        _ => format!("{:?}", random.f64() * 100.0 - 20.0),
    }
}

/// Joins lines, and spoils about one in `rarity`.
fn damaged(random: &mut Rng, head: String, lines: Vec<String>, rarity: usize) -> Vec<u8> {
    let mut log = head.clone().into_bytes();
    for line in lines {
        let mut line = (line + line_end(random)).into_bytes();
        let at = random.usize(..line.len());
        match random.usize(..rarity * 8) {
            0 => line.truncate(at),
            1 => line.insert(at, b'"'),
            2 => line.insert(at, b'\n'),
            3 => line.insert(at, b','),
            4 => line[at] = random.u8(..),
            5 => log.extend(b"\0\0\0\0"),
            6 => log.extend(line_end(random).bytes()),
            7 => log.extend(head.bytes()),
            _ => {}
        }
        log.extend(line);
    }
    log
}

fn csv_cell(random: &mut Rng, column: usize) -> String {
    const TEXTS: [&str; 10] = [
        "",
        "ok",
        "None",
        " padded ",
        "\"a,b\"",
        "\"two\nlines\"",
        "\"say \"\"hi\"\"\"",
        "\"1,2\n3,4,5\n\"",
        "\"\n\"",
        "é",
    ];
    match column % 3 {
        _ if random.u8(..40) == 0 => pick(random, &["nan", "True", "007", "", "\"5\"", "99999999999999999999"]).into(),
        2 => pick(random, &TEXTS).into(),
        _ => number(random),
    }
}

pub fn csv(random: &mut Rng, rarity: usize) -> Vec<u8> {
    let width = random.usize(1..7);
    let head = (0..width).map(|column| format!("c{column}")).collect::<Vec<_>>().join(",") + line_end(random);
    let row = |random: &mut Rng| (0..width).map(|column| csv_cell(random, column)).collect::<Vec<_>>().join(",");
    let lines = (0..random.usize(..60)).map(|_| row(random)).collect();
    damaged(random, head, lines, rarity)
}

/// A long table whose columns keep their kinds, with gaps, and an odd cell about once in `rarity`.
pub fn steady_csv(random: &mut Rng, rarity: usize) -> Vec<u8> {
    let kinds: Vec<_> = (0..random.usize(1..9)).map(|_| (random.u8(..6), random.u8(..4))).collect();
    let name = |(column, (kind, _)): (usize, &(u8, u8))| {
        if (column, *kind) == (0, 3) { "trial_id".into() } else { format!("loss{column}") }
    };
    let head = kinds.iter().enumerate().map(name).collect::<Vec<String>>().join(",") + line_end(random);
    let cell = |random: &mut Rng, &(kind, gaps): &(u8, u8)| match kind {
        _ if random.usize(..rarity) == 0 => {
            pick(random, &["N/A", "None", "7%", "[1]", " 1", "\"\"", "1e999", "x ", "a\tb", "é", "\"1\"", "#"]).into()
        }
        _ if random.u8(..4) < gaps => String::new(),
        0 => random.i64(-9..1 << 60).wrapping_shr(random.u32(..60)).to_string(),
        1 | 2 => number(random),
        3 => pick(random, &["ab12f_00003", "2026-03-01_12-00-00", "\"[3, 64]\"", "a b"]).into(),
        4 => pick(random, &["True", "false"]).into(),
        _ => String::new(),
    };
    let row = |random: &mut Rng| kinds.iter().map(|kind| cell(random, kind)).collect::<Vec<_>>().join(",");
    let lines = (0..random.usize(..400)).map(|_| row(random)).collect();
    damaged(random, head, lines, rarity)
}

/// `t` falls a little now and then, and restarts `resumes` times.
pub fn monitor(random: &mut Rng, resumes: usize, rarity: usize) -> Vec<u8> {
    let has_extra = random.bool();
    let head =
        format!("#{{\"t_start\": {}.5}}\nr,l,t{}\r\n", random.u16(1000..1004), if has_extra { ",note" } else { "" });
    let mut lines = Vec::new();
    for _ in 0..=resumes {
        let mut t = 0.0;
        for _ in 0..random.usize(..25) {
            t += f64::from(random.i8(-1..8)) / 2.0;
            let extra = if has_extra { format!(",{}", csv_cell(random, 2)) } else { String::new() };
            lines.push(format!("{},{},{t:?}{extra}", number(random), random.u16(1..500)));
        }
    }
    damaged(random, head, lines, rarity)
}

const ODD: [&str; 14] = [
    "null",
    "NaN",
    "-Infinity",
    "true",
    "\"null\"",
    "{}",
    "[]",
    "[1, null]",
    "[[1], 2]",
    "[\"a\"]",
    "{\"x\": 1}",
    "\"\\u00e9\\n\"",
    "123456789012345678901234567890",
    "-0",
];

fn json_value(random: &mut Rng, key: usize) -> String {
    match key % 5 {
        _ if random.u8(..50) == 0 => pick(random, &ODD).into(),
        0 => format!("[{}]", (0..random.usize(..4)).map(|_| number(random)).collect::<Vec<_>>().join(", ")),
        1 => format!("\"a name that is too long to be inlined {}\"", random.u8(..3)),
        2 => format!("{{\"a\": {}, \"b\": {{\"c\": {}}}}}", number(random), random.bool()),
        _ => number(random),
    }
}

pub fn json(random: &mut Rng, rarity: usize) -> Vec<u8> {
    let mut values: Vec<_> = (0..random.usize(1..9)).map(|key| json_value(random, key)).collect();
    // Some keys change in every row, and others, like a configuration, hardly ever.
    let paces: Vec<_> = values.iter().map(|_| [1, 1, 3, 30][random.usize(..4)]).collect();
    let gaps = [2, 10, 1000][random.usize(..3)];
    let mut row = |random: &mut Rng| {
        let mut members = Vec::new();
        for (key, value) in values.iter_mut().enumerate() {
            if random.usize(..paces[key]) == 0 {
                *value = json_value(random, key);
            }
            members.extend((random.usize(..gaps) != 0).then(|| format!("\"k{key}\": {value}")));
        }
        format!("{{{}}}", members.join(", "))
    };
    let lines = (0..random.usize(..80)).map(|_| row(random)).collect();
    damaged(random, String::new(), lines, rarity)
}

/// Lines of scalars that each have other keys, spaced in either of the usual ways. Some are strays of any kind.
pub fn ragged(random: &mut Rng, rarity: usize) -> Vec<u8> {
    let (comma, colon) = if random.bool() { (", ", ": ") } else { (",", ":") };
    let strays = [20, 300, 5000][random.usize(..3)];
    let object = |members: Vec<String>| format!("{{{}}}", members.join(comma));
    let member = |random: &mut Rng, key: usize| {
        let value = match key % 5 {
            _ if random.usize(..strays) == 0 => pick(random, &ODD).into(),
            _ if random.u8(..20) == 0 => "null".into(),
            0 => random.i64(..).to_string(),
            1 => random.bool().to_string(),
            2 => format!("\"{}\"", pick(random, &["", "train", "a name that is too long to be inlined"])),
            _ => number(random),
        };
        // A stray key repeats an earlier one, or flattens to the name of a nested one.
        let stray = (random.usize(..strays) == 0).then(|| pick(random, &["k0", "g0/k3", "g0"]).to_owned());
        format!("\"{}\"{colon}{value}", stray.unwrap_or(format!("k{key}")))
    };
    let members = |random: &mut Rng| -> Vec<_> {
        let keys = random.u8(..);
        (0..6).filter(|key| keys >> key & 1 == 1).map(|key| member(random, key)).collect()
    };
    let row = |random: &mut Rng| {
        let group = format!("\"g{}\"{colon}{}", random.u8(..2), object(members(random)));
        object([members(random), vec![group]].concat())
    };
    let lines = (0..random.usize(..400)).map(|_| row(random)).collect();
    damaged(random, String::new(), lines, rarity)
}

/// A file's name, and its bytes.
pub fn any(random: &mut Rng, rarity: usize) -> (&'static str, Vec<u8>) {
    match random.u8(..5) {
        0 | 1 => ("progress.csv", csv(random, rarity)),
        2 => ("monitor.csv", monitor(random, 1, rarity)),
        3 => ("result.json", json(random, rarity)),
        _ => ("metrics.jsonl", json(random, rarity)),
    }
}
