"""`runtail serve`."""

import argparse
import os
import sys
import threading

from runtail._cli._arguments import Commands, add_command, reading_options
from runtail._cli._terminal import note
from runtail._cli._wishes import add_wishes, wishes_of
from runtail._extras import needs_extra

_USUAL_PORT = 6116


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", "show a live board of a sweep's runs and metrics in the browser")
    parser.add_argument("--port", type=port, help=f"(default: {_USUAL_PORT}, or else any that is free)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    add_wishes(parser)
    parser.set_defaults(run=_run)


def port(text: str) -> int:
    if not 0 <= int(text) < 1 << 16:
        raise ValueError(text)
    return int(text)


def _run(arguments: argparse.Namespace) -> None:
    from runtail._board.board import Board

    with needs_extra("serve"):
        from runtail._board.guard import Guard
        from runtail._board.server import listen, server

    with listen(arguments.host, arguments.port, _USUAL_PORT) as listener:
        address, number = listener.getsockname()[:2]
        board = Board(arguments.root, wishes_of(arguments), reading_options(arguments))
        guard = Guard(arguments.host, number)
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        link = f"http://[{shown}]:{number}/" if ":" in shown else f"http://{shown}:{number}/"
        if not board.found.runs:
            note(f"no run under {arguments.root} yet; `runtail ls` says what it passes over")
        if guard.is_public:
            note("other machines can reach this board, and its token travels unencrypted; an SSH tunnel is safer")
        print(f"{link}?token={guard.token}", flush=True)
        if not arguments.no_browser and _has_a_screen():
            import webbrowser

            threading.Thread(target=webbrowser.open, args=(f"{link}?token={guard.ticket}",), daemon=True).start()
        server(board, guard).run([listener])


def _has_a_screen() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
