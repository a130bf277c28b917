//! The shape of the core: layers that import one way, and formats that only their own modules know.

use std::fs;
use std::path::{Path, PathBuf};

use runtail::formats;

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The layers, in the order in which `lib.rs` declares them.
fn layers() -> Vec<String> {
    let name = |line: &str| Some(line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')?.to_owned());
    fs::read_to_string(src().join("lib.rs")).unwrap().lines().filter_map(name).collect()
}

/// Every file of a layer, with its text.
fn files_of(layer: &Path) -> Vec<(PathBuf, String)> {
    match fs::read_dir(layer) {
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => vec![(layer.into(), fs::read_to_string(layer.with_extension("rs")).unwrap())],
    }
}

/// Fails if any line of code in `layer` has one of `words`.
fn assert_never_says(layer: &str, words: &[String]) {
    for (path, text) in files_of(&src().join(layer)) {
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let found = code.find(|line| words.iter().any(|word| line.contains(word)));
        assert_eq!(found, None, "in {}", path.display());
    }
}

#[test]
fn a_layer_imports_only_those_above_it() {
    let layers = layers();
    assert!(layers.len() > 10, "{layers:?}");
    for (index, layer) in layers.iter().enumerate() {
        let below = layers[index + 1..].iter().map(|below| format!("crate::{below}"));
        // These would hide an import from this test.
        assert_never_says(layer, &below.chain(["crate::{".into(), "super::super".into()]).collect::<Vec<_>>());
    }
}

#[test]
fn a_format_knows_neither_the_engine_nor_the_policy_on_bad_lines() {
    assert_never_says("formats", &["crate::engine".into(), "on_bad_lines".into()]);
}

#[test]
fn what_reads_logs_names_no_format() {
    let names: Vec<_> = formats::all().map(|format| format!("{:?}", format.name)).chain(["FORMAT".into()]).collect();
    ["engine", "run", "sweep", "follow", "python"].iter().for_each(|layer| assert_never_says(layer, &names));
}

#[test]
fn every_module_opens_with_what_it_is_for() {
    for (path, text) in files_of(&src()) {
        assert!(text.starts_with("//! "), "{}", path.display());
    }
}
