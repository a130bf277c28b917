"""The `runtail` command. Each subcommand is a module whose `register` adds a parser, with a default for `run`.

`run` may return an exit status, and otherwise it is 0. `--help` imports every such module, and loading Polars takes
longer than most commands, so each imports what needs Polars only once it runs.
"""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from runtail import LogWarning, __version__
from runtail._analysis.text import printable
from runtail._cli._arguments import join_roots
from runtail._cli._terminal import note, prepare_output, settle_output

_COMMANDS = [
    "ls",
    "tail",
    "sweep",
    "summary",
    "rank",
    "compare",
    "diff",
    "status",
    "incidents",
    "wait",
    "watch",
    "plot",
    "serve",
    "report",
    "export",
]
# As the readers' hints spell an option. A trial's folder, such as `format=png`, has no space or quote there.
_OPTION = re.compile(r'(?<= )(log|columns|format|order)=(?:(")|(?=[ ;]|$))')


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    prepare_output()
    parser: argparse.ArgumentParser = _Parser(prog="runtail", description="Read the logs of training runs.")
    parser.add_argument("--version", action="version", version=f"runtail {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    argv = sys.argv[1:] if argv is None else argv
    # A command that is named needs no other's module and parser.
    for name in argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS:
        import_module(f"runtail._cli.{name}").register(commands)
    arguments = parser.parse_args(argv)
    if "run" not in arguments:
        parser.print_help(sys.stderr)
        return 2

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", LogWarning)
            warnings.showwarning = _show_warning
            join_roots(arguments)
            return int(arguments.run(arguments) or 0)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 130
    except _failures() as error:
        note(_describe(error))
        return 1
    finally:
        settle_output()


def _failures() -> tuple[type[Exception], ...]:
    """The errors that get one line, and no traceback. Polars raises none unless it was imported."""
    polars = sys.modules.get("polars")
    return OSError, ValueError, OverflowError, ImportError, *([polars.exceptions.PolarsError] if polars else [])


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    for line in str(message).split("\n"):
        note(f"warning: {_with_flags(line)}")


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return _with_flags(" ".join(str(error).split("\n")))


def _with_flags(message: str) -> str:
    message = message.replace("; read_sweep looks", "; `runtail sweep` looks")
    return _OPTION.sub(lambda match: f"--{match[1]}" + (' "' if match[2] else ""), message)
