"""One warning for a call that is made of several steps."""

from runtail._errors import held_warnings, warn


class OneWarning:
    """Issues the messages of a `with` block as a single warning, each once, unless the block fails.

    It is a class because a frame of `contextlib` would be taken for the line that called into runtail.
    """

    def __enter__(self) -> list[str]:
        self._holding = held_warnings()
        self._messages = self._holding.__enter__()
        return self._messages

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._holding.__exit__(None, None, None)
        if self._messages and failure is None:
            warn("\n".join(dict.fromkeys(self._messages)))
