"""`runtail export`."""

import argparse

from runtail._cli._arguments import Commands, add_command, add_reading, add_root
from runtail._cli._parameters import sweep_options
from runtail._cli._terminal import note


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", "write every row of every run to one Parquet file, in bounded memory")
    add_root(parser)
    parser.add_argument("out", metavar="OUT", type=_parquet_file, help="a path or URL that ends in .parquet")
    parser.add_argument(
        "--engine",
        choices=["local", "ray"],
        default="local",
        help="what reads the logs: this process (default), or the Ray cluster at RAY_ADDRESS",
    )
    add_reading(parser, "the columns to write")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from runtail._export import export

    rows = export(arguments.root, arguments.out, arguments.engine, sweep_options(arguments))
    note(f"wrote {rows:,} {'row' if rows == 1 else 'rows'} to {arguments.out}")


def _parquet_file(name: str) -> str:
    """The suffix also keeps a slip from replacing a log."""
    if not name.lower().endswith(".parquet"):
        raise argparse.ArgumentTypeError(f"{name} must end in .parquet")
    return name
