"""Small sweeps, written as Tune writes them."""

import json
import os
import time

from places import DATA, LOGS

ASHA = LOGS / "tune-asha"
GRIDWORLDS = LOGS / "gridworlds"
# Event files as CleanRL writes them, with simulated returns. Many episodes share their step with another.
CLEANRL = DATA / "cleanrl-style"

# Names that Polars would take for patterns.
AWKWARD_NAMES = ["*", "^a.*$", "val*loss", "value", "row", "0"]
# What a browser, Plotly, rich or a terminal would act on.
MARKUP = "<b>[red]\x1b[31m\x9b\x07</script><script>seen=1</script><img src=x onerror=seen=1><a href=x>%{x}$x$"


def write_run(root, name, rows, params=None):
    folder = root / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.json").write_text(json.dumps(params or {}))
    (folder / "result.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def write_values(root, metric="m", **runs):
    """A run for each list of values. `None` is a row without the metric."""
    for name, values in runs.items():
        rows = [{"step": step} | ({} if value is None else {metric: value}) for step, value in enumerate(values)]
        write_run(root, name, rows)
    return root


def set_age(path, seconds):
    then = time.time() - seconds
    for each in [path, *path.rglob("*")]:
        os.utime(each, (then, then))


def trial_numbers(frame):
    return [int(run.split("_")[2]) for run in frame["run"]]


def write_marked_up(root):
    """A sweep whose every text holds `MARKUP`, or as much of it as a folder's name can."""
    for n in range(3):
        rows = [{"step": step, "loss": n + step / 10, MARKUP: step, "note": MARKUP} for step in range(3)]
        run = write_run(root, f"{MARKUP.replace('/', '')}{n}", rows, {MARKUP: f"{MARKUP}{n}", "shared": MARKUP})
    (run / "error.txt").write_text(MARKUP)
    return root
