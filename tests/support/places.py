"""Where the tests find their logs."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
LOGS = ROOT / "examples" / "logs"
DATA = ROOT / "tests" / "data"
CASES = DATA / "cases"
CORPUS = Path(os.environ["RUNTAIL_CORPUS"]).resolve() if os.environ.get("RUNTAIL_CORPUS") else None
