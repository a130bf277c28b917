//! SwanLab's runs: a `.swanlab` file of records since 0.6, and before that a folder of small files for each metric.

mod record;
mod rows;
mod slices;
mod tracker;

use std::sync::Arc;

use crate::log::framed::Header;
use crate::log::{Access, Claim, File, Folder, Format, Log, TrackedFs};

pub static FORMAT: Format = Format {
    file_names: &["*.swanlab"],
    sniff: |head| HEADER.sniff(head),
    claim,
    is_named_by_id: true,
    tracker: Some(&tracker::SwanLab),
    ..Format::new(
        "swanlab",
        Access::Records(|window, _, _| Ok(Arc::new(rows::RunFile { start: HEADER.read(window)? }))),
    )
};

/// The records of versions 0 and 1 are JSON, and those of version 2 are protobuf.
const HEADER: Header = Header { title: "SwanLab", magic: b":SWL\xD6\xE1", latest_version: 2 };

/// The `runs.swanlab` beside the runs' folders is no run file, but the [index](slices) of the older layout.
fn claim(folder: &Folder, fs: &TrackedFs) -> Vec<Claim> {
    let is_run_file = |file: &File| {
        file.plain.strip_suffix(".swanlab").is_some_and(|stem| stem == "backup" || stem.starts_with("run-"))
    };
    let paths = folder.paths(folder.files().filter(is_run_file).map(|file| file.name));
    if paths.is_empty() {
        return Vec::from_iter(slices::find(folder, fs).map(|log| Claim { name: None, log }));
    }
    let are_several = paths.len() > 1;
    let claim = |path: std::path::PathBuf| Claim {
        name: path.file_name().filter(|_| are_several).map(Into::into),
        log: Log::of_file(&FORMAT, path),
    };
    paths.into_iter().map(claim).collect()
}
