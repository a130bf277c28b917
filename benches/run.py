"""Runs the benchmarks. Each checks that its rivals give the same answer, then prints medians and ratios."""

import argparse
import os
import platform
from importlib import import_module, metadata
from pathlib import Path

import workloads

# Only these files list their benchmarks by title.
SUITES = [
    "release",
    "start_up",
    "readers",
    "wild",
    "events",
    "growing",
    "summaries",
    "health",
    "board",
    "trackers",
    "memory",
    "growth",
    "network",
    "folders",
]
NAMES = [*SUITES, "live", "analysis", "verdicts", "structured", "cloud", "soak"]
PACKAGES = {
    "runtail",
    "polars",
    "pandas",
    "duckdb",
    "chdb",
    "pyarrow",
    "orjson",
    "pysimdjson",
    "tbparse",
    "mlflow-skinny",
    "optuna",
    "wandb",
}


def describe_machine() -> str:
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in sorted(PACKAGES & installed.keys()))
    return f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n{versions}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; all by default")
    parser.add_argument("-k", dest="word", help=f"only those of {', '.join(SUITES)} with this in their title")
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data", help="where the workloads go")
    arguments = parser.parse_args()

    known = SUITES if arguments.word else NAMES
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    modules = [import_module(name) for name in arguments.names or known]
    if arguments.word and not any(module.suite.matching(arguments.word) for module in modules):
        titles = [title for module in modules for title in module.suite.matching("")]
        parser.error("\n  ".join([f"no title holds {arguments.word!r}; there are:", *titles]))

    data = arguments.data.resolve()
    workloads.write_missing(data)
    print(describe_machine(), flush=True)
    for module in modules:
        if arguments.word:
            module.suite.run(data, arguments.word)
        else:
            module.run(data)


if __name__ == "__main__":
    main()
