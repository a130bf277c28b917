"""What runtail raises and warns with."""


class LogError(ValueError):
    """A file is not a log, a folder holds none, or a log cannot be read as asked."""

    __module__ = "runtail"


class LogWarning(UserWarning):
    """A read succeeded, but skipped or assumed something."""

    __module__ = "runtail"
