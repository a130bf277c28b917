"""A file's benchmarks by title, so that one can be run alone."""

from collections.abc import Callable
from pathlib import Path

Benchmark = Callable[[str, Path], None]


class Suite:
    def __init__(self) -> None:
        self._benchmarks: dict[str, Benchmark] = {}

    def add(self, title: str) -> Callable[[Benchmark], Benchmark]:
        """Registers a function, which is called with its title and the folder of workloads."""
        return lambda benchmark: self._benchmarks.setdefault(title, benchmark)

    def include(self, other: "Suite") -> None:
        self._benchmarks |= other._benchmarks

    def matching(self, word: str) -> list[str]:
        return [title for title in self._benchmarks if word.lower() in title.lower()]

    def run(self, data: Path, word: str = "") -> None:
        for title in self.matching(word):
            self._benchmarks[title](title, data)
