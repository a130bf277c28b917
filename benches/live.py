"""What it costs to follow a run from inside its training loop."""

import importlib.util
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from polars.testing import assert_frame_equal

import runtail as rt
from timing import compare, duration

WINDOW = 100
PPO_STEPS = 20_480


def report(title: str, ours: float, rival: str, theirs: float) -> None:
    """As `compare` prints, for work whose preparation must stay off the clock."""
    print(f"\n{title}\n  {'runtail':<44}{duration(ours):>10}")
    print(f"  {rival:<44}{duration(theirs):>10}{theirs / ours:12,.2f}x", flush=True)


def print_cost_in_stats(ours: float, stat: float) -> None:
    print(f"  runtail takes {ours / stat:.2f} times as long as os.stat")


def idle(title: str, path: Path, file: Path) -> None:
    follower, name = rt.follow(path, WINDOW), str(file)

    def ask() -> float:
        follower.update()
        return follower.mean("r")

    np.testing.assert_allclose(ask(), rt.read(path)["r"].tail(WINDOW).mean())
    times = compare(f"update() + mean(): {title}", ask, {"os.stat": lambda: os.stat(name)})
    print_cost_in_stats(times["runtail"], times["os.stat"])


def one_new_row(source: Path, scratch: Path) -> None:
    name = str(shutil.copy(source, scratch))
    follower, clock = rt.follow(name, WINDOW), time.perf_counter
    last_t = follower.stats("t").last
    samples = []
    with open(name, "ab", buffering=0) as log:
        for row in range(50_000):
            log.write(f"{row}.5,20,{last_t + row:.6f}\r\n".encode())
            start = clock()
            rows, mean = follower.update(), follower.mean("r")
            asked = clock()
            os.stat(name)
            statted = clock()
            samples.append((asked - start, statted - asked, clock() - statted))
            assert rows == 1
    assert mean == row + 1 - WINDOW / 2
    ours, stat, clock_itself = map(statistics.median, zip(*samples, strict=True))
    report("update() + mean(): one appended row", ours - clock_itself, "os.stat", stat - clock_itself)
    print_cost_in_stats(ours - clock_itself, stat - clock_itself)


def changed_sweep(source: Path, scratch: Path) -> None:
    root = scratch / "sweep"
    shutil.copytree(source, root)
    logs = sorted(root.glob("*/result.json"))
    changing = logs[::100]
    lines = [log.read_bytes().splitlines(keepends=True) for log in changing]
    follower, samples = rt.follow_sweep(root), []
    time.sleep(2.1)  # Until then the copies count as just changed, and are checked by content.
    follower.update()
    for turn in range(15):
        for log, own_lines in zip(changing, lines, strict=True):
            with log.open("ab") as file:
                file.write(own_lines[turn])
        start = time.perf_counter()
        changed = follower.update()
        updated = time.perf_counter()
        expected = rt.read_sweep(root, progress=False)
        samples.append((updated - start, time.perf_counter() - updated))
        assert changed == len(changing)
        assert_frame_equal(follower.frame(), expected)
    ours, theirs = map(statistics.median, zip(*samples, strict=True))
    report(f"follow_sweep().update(): {len(changing)} of {len(logs):,} runs changed", ours, "read_sweep", theirs)


def last_episodes(folder: Path) -> None:
    from stable_baselines3.common.monitor import load_results

    def ours() -> object:
        return rt.compat.load_results(folder, WINDOW)

    def theirs() -> object:
        return load_results(str(folder)).tail(WINDOW)

    np.testing.assert_allclose(ours()[["r", "l", "t"]], theirs()[["r", "l", "t"]])
    compare(f"compat.load_results({folder.name}, {WINDOW})", ours, {"SB3's load_results": theirs}, rounds=5)


def training(folder: Path, workers: int) -> None:
    """Clocks the callback inside one run, since two runs differ by more than it costs."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    class Asked(rt.sb3.EpisodeStatsCallback):
        seconds = 0.0

        def update_locals(self, locals_: dict) -> None:
            start = time.perf_counter()
            super().update_locals(locals_)
            self.seconds += time.perf_counter() - start

        def on_step(self) -> bool:
            start = time.perf_counter()
            goes_on = super().on_step()
            self.answer = self.mean("r")
            self.seconds += time.perf_counter() - start
            return goes_on

    model = PPO("MlpPolicy", make_vec_env("CartPole-v1", workers, 0, monitor_dir=str(folder)), seed=0, device="cpu")
    callback = Asked(folder, WINDOW)
    start = time.perf_counter()
    model.learn(PPO_STEPS, callback)
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(callback.answer, np.mean([episode["r"] for episode in model.ep_info_buffer]))
    print(f"\nPPO on {workers} CartPole worker(s), with the callback asked on each of {callback.n_calls:,} steps")
    print(f"  {'training':<44}{duration(seconds):>10}")
    print(f"  {'the callback':<44}{duration(callback.seconds):>10}{callback.seconds / seconds:13.2%}", flush=True)


def run(data: Path) -> None:
    file = data / "monitor-1m" / "0.monitor.csv"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        idle("an unchanged file", file, file)
        one_new_row(file, scratch)
        idle("a folder of 16 idle workers", data / "monitor-16x", data / "monitor-16x" / "0.monitor.csv")
        changed_sweep(data / "sweep", scratch)
        if importlib.util.find_spec("stable_baselines3") is None:
            print("\nSkipped load_results and PPO: Stable-Baselines3 is not installed.")
            return
        last_episodes(data / "monitor-1m")
        for workers in (1, 4):
            training(scratch / f"ppo-{workers}", workers)
