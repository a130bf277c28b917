"""Stable-Baselines3 callbacks that follow the run's monitor files."""

from runtail._extras import needs_extra

with needs_extra("sb3"):
    from runtail.sb3._episode_stats import EpisodeStatsCallback
    from runtail.sb3._save_best import SaveBestCallback

__all__ = ["EpisodeStatsCallback", "SaveBestCallback"]
