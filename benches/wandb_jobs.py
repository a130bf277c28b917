"""What W&B itself does in the benchmarks, each in a process of its own: `python wandb_jobs.py JOB PATH ROWS`.

They are started only by the suite `trackers`, which has no network. A reader prints, as JSON, the seconds that it took
and the rows that it found.
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

METRICS = ("train/loss", "train/acc", "val/loss", "val/acc", "lr")


def write(folder: str, rows: int) -> None:
    import wandb

    draw = random.Random(0).random
    with wandb.init(dir=folder, id="bench", config={"lr": 0.1}, settings={"silent": True}) as run:
        for _ in range(rows):
            run.log({name: draw() for name in METRICS})


def data_store(path: str, rows: int) -> None:
    """The Python reader, which W&B 0.22 has and later versions lack."""
    from wandb.proto.wandb_internal_pb2 import Record
    from wandb.sdk.internal.datastore import DataStore

    start, store, record, found = time.perf_counter(), DataStore(), Record(), []
    store.open_for_scan(path)
    while (payload := store.scan_data()) is not None:
        record.ParseFromString(payload)
        if record.HasField("history"):
            found.append({"/".join(item.nested_key): json.loads(item.value_json) for item in record.history.item})
    json.dump([time.perf_counter() - start, found[-rows:]], sys.stdout)


def leet(path: str, rows: int) -> None:
    """The Go reader, through its only interface."""
    command = [Path(sys.executable).with_name("wandb"), "leet", "history", "--keys", ",".join(METRICS), path]
    start = time.perf_counter()
    found = json.loads(subprocess.check_output([*command, "--last", str(rows)]))["rows"]
    json.dump([time.perf_counter() - start, found], sys.stdout)


if __name__ == "__main__":
    job, path, rows = sys.argv[1:]
    {"write": write, "data_store": data_store, "leet": leet}[job](path, int(rows))
