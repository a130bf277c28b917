"""The trackers' stores, beside each tracker's own reader.

Every `tracker_*.py` in this folder has a `suite` of its own, and its benchmarks are a part of this one. It imports its
tracker inside a benchmark, which has no network, and gets its data from `workloads.kept`. What it has to download
first, it gets in a function `fetch(data)`.
"""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from suite import Suite

ROOT = Path(__file__).resolve().parent.parent
# Left alone, the trackers try to report their use to their makers.
ENVIRONMENT = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "offline",
}
MODULES = [import_module(path.stem) for path in sorted(Path(__file__).parent.glob("tracker_*.py"))]


class Isolated(Suite):
    """Runs its benchmarks in a process that has no network but loopback."""

    def run(self, data: Path, word: str = "") -> None:
        for module in MODULES:
            if hasattr(module, "fetch") and module.suite.matching(word):
                module.fetch(data)
        if self.matching(word):
            environment = os.environ | ENVIRONMENT | {"PATH": f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}"}
            command = [ROOT / "scripts/loopback-only", sys.executable, __file__, data, word]
            subprocess.run(command, env=environment, check=True)


def gathered(suite: Suite) -> Suite:
    for module in MODULES:
        suite.include(module.suite)
    return suite


suite = gathered(Isolated())
run = suite.run

if __name__ == "__main__":
    Suite.run(suite, Path(sys.argv[1]), sys.argv[2])
