"""The best model on disk. Its score is a member of the same zip file, so that one rename replaces both."""

import itertools
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stable_baselines3.common.base_class import BaseAlgorithm

_SCORE = "runtail.json"


def stored_mean(path: Path, metric: str, mode: str) -> float | None:
    """The mean that the model at `path` was saved for; `None` if there is none, or it was judged some other way."""
    try:
        with zipfile.ZipFile(path) as archive:
            score = json.loads(archive.read(_SCORE))
        return float(score["mean"]) if (score["metric"], score["mode"]) == (metric, mode) else None
    except (FileNotFoundError, zipfile.BadZipFile, KeyError, TypeError, ValueError):
        return None


def save(model: BaseAlgorithm, path: Path, metric: str, mode: str, mean: float) -> None:
    score = {"metric": metric, "mode": mode, "mean": mean, "timesteps": int(model.num_timesteps)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with _replacing(path) as draft:
        model.save(draft)
        with zipfile.ZipFile(draft, "a") as archive:
            archive.writestr(_SCORE, json.dumps(score))
        if (normalizer := model.get_vec_normalize_env()) is not None:
            with _replacing(_normalizer_path(path)) as normalizer_draft:
                normalizer.save(str(normalizer_draft))


def set_aside(path: Path) -> Path:
    """Moves a model to the first free name like `best.1.zip`."""
    names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
    aside = path.rename(next(name for name in names if not name.exists()))
    if _normalizer_path(path).exists():
        _normalizer_path(path).replace(_normalizer_path(aside))
    return aside


def _normalizer_path(path: Path) -> Path:
    return path.with_suffix(".vecnormalize.pkl")


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which becomes `path` only once it is whole and on disk."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
