"""Statistics over seeds and tasks, for a frame with a score for each run, such as `runtail.rank` returns.

The estimates and their intervals follow Agarwal et al. 2021, "Deep Reinforcement Learning at the Edge of the
Statistical Precipice".
"""

from runtail.stats._compare import aggregate, improvement, profile
from runtail.stats._importance import importance

__all__ = ["aggregate", "importance", "improvement", "profile"]
