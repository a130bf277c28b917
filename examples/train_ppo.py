"""Train PPO on CartPole, save the best model, and stop once it is good enough.

    python examples/train_ppo.py runs/cartpole

Run it again to resume: the saved model is replaced only by a better one.
"""

import argparse
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import runtail as rt

WINDOW = 20


class SaveBestUntil(rt.sb3.SaveBestCallback):
    def __init__(self, folder: Path, goal: float) -> None:
        super().__init__(folder, folder / "best.zip", WINDOW, record=True, verbose=1)
        self.goal = goal

    def _on_step(self) -> bool:
        return not (self.episodes >= WINDOW and self.mean("r") >= self.goal)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train PPO on CartPole.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--goal", type=float, default=200.0, help="the mean return to stop at")
    args = parser.parse_args()

    callback = SaveBestUntil(args.folder, args.goal)
    resumes = callback.save_path.exists()
    envs = make_vec_env(
        "CartPole-v1", 4, monitor_dir=str(args.folder), monitor_kwargs={"override_existing": not resumes}
    )
    model = (
        PPO.load(callback.save_path, envs, device="cpu")
        if resumes
        else PPO("MlpPolicy", envs, n_steps=256, device="cpu")
    )
    model.learn(args.steps, callback)
    print(f"Last {WINDOW} episodes: {callback.stats('r')}")


if __name__ == "__main__":
    main()
