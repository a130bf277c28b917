"""Writes examples/logs/gridworlds: three tabular algorithms on three of Gymnasium's grid worlds, with five seeds each.

Run it as `python examples/train_gridworlds.py FOLDER`. It needs only Gymnasium, and takes about a minute.
"""

import csv
import itertools
import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

ALGORITHMS = ("q-learning", "sarsa", "double-q")
EPISODES = {"CliffWalking-v1": 250, "FrozenLake-v1": 2500, "Taxi-v4": 750}
LEARNING_RATE, DISCOUNT, EXPLORATION = 0.3, 0.97, 0.1
ROWS = 25


def episode(env: gym.Env, algo: str, tables: np.ndarray, rng: np.random.Generator) -> float:
    """Plays one episode, learning at each step, and returns its reward. Only double Q-learning has two tables."""

    def act(state: int) -> int:
        values = tables[:, state].sum(axis=0)
        choices = np.arange(len(values)) if rng.random() < EXPLORATION else np.flatnonzero(values == values.max())
        return choices[rng.integers(len(choices))]

    state, _ = env.reset(seed=int(rng.integers(2**31)))
    action, total = act(state), 0.0
    while True:
        next_state, reward, terminated, truncated, _ = env.step(action)
        next_action = act(next_state)
        learner, judge = tables if len(tables) == 2 and rng.random() < 0.5 else (tables[-1], tables[0])
        future = judge[next_state, next_action if algo == "sarsa" else learner[next_state].argmax()]
        learner[state, action] += LEARNING_RATE * (
            reward + DISCOUNT * future * (not terminated) - learner[state, action]
        )
        state, action, total = next_state, next_action, total + reward
        if terminated or truncated:
            return total


def train(folder: Path, env_id: str, algo: str, seed: int) -> None:
    env, rng = gym.make(env_id, max_episode_steps=200), np.random.default_rng(seed)
    tables = np.zeros((2 if algo == "double-q" else 1, env.observation_space.n, env.action_space.n))
    folder.mkdir(parents=True)
    (folder / "params.json").write_text(json.dumps({"algo": algo, "env": env_id, "seed": seed, "lr": LEARNING_RATE}))
    with open(folder / "progress.csv", "w", newline="") as file:
        log, stretch = csv.writer(file, lineterminator="\n"), EPISODES[env_id] // ROWS
        log.writerow(["episode", "return"])
        for row in range(1, ROWS + 1):
            log.writerow([row * stretch, round(np.mean([episode(env, algo, tables, rng) for _ in range(stretch)]), 3)])


if __name__ == "__main__":
    for env_id, algo, seed in itertools.product(EPISODES, ALGORITHMS, range(5)):
        train(Path(sys.argv[1], env_id, algo, f"seed{seed}"), env_id, algo, seed)
