"""Seeds with one budget end their last episodes at different steps, and are kept in a band until the last has ended.

Were they to drop out one by one, the band would end on two seeds, whose interval dwarfs the rest of the figure.
"""

import polars as pl

# Runs that stop up to 1% short of one budget and up to 1% beyond it differ in length by at most this share.
LEAST_SHORTFALL = 1 - 0.99 / 1.01
# A run that lacks more than this share of the budget has stopped early, however long its episodes are.
MOST_SHORTFALL = 0.1
# At the end each environment is in an episode that is never logged. Logs do not say how many environments there were;
# this many of the longest episodes cover twice as many environments that are halfway through one.
_UNFINISHED_EPISODES = 8
# A log with regular steps has few different gaps: the usual one, the first, the last, and one at a resume.
_REGULAR_GAPS = 4


def endings(points: pl.DataFrame) -> pl.DataFrame:
    """How each run of `run_points` that has a finite value ends.

    Returns:
        `run`; its first finite point's `start`; the `x` and `y` of its last; whether it then `diverged`; and
        `unlogged`, the steps that it may have taken since without ending an episode.
    """
    is_finite = pl.col("y").is_finite()
    x, y = pl.col("x").filter(is_finite), pl.col("y").filter(is_finite)
    gaps = x.diff().drop_nulls()
    has_episodes = (gaps.n_unique() > _REGULAR_GAPS) & (gaps == gaps.round()).all()
    unlogged = pl.when(has_episodes).then(_UNFINISHED_EPISODES * gaps.max()).otherwise(0.0)
    ends = points.group_by("run").agg(
        x.last(), y.last(), start=x.first(), diverged=~is_finite.last(), unlogged=unlogged
    )
    return ends.drop_nulls("x")


def held_to_budget(points: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """The finite points, and for each run that stopped just short of its group's end, its last value once more there.

    An end is taken for a budget only if most of the group's runs stop near it. A run that diverged is not held.
    """
    x, finite = pl.col("x"), points.filter(pl.col("y").is_finite())
    end = x.max().over("group")
    length = end - pl.col("start").min().over("group")
    shortfall = pl.col("unlogged").clip(LEAST_SHORTFALL * length, MOST_SHORTFALL * length)
    held = (
        endings(points)
        .join(groups, on="run")
        .with_columns(end=end, is_near=end - x <= shortfall)
        .filter("is_near", ~pl.col("diverged"), x < pl.col("end"), pl.col("is_near").mean().over("group") > 0.5)
        .with_columns(x="end")
    )
    return pl.concat([finite, held.select(finite.columns)]).sort("run", "x") if held.height else finite
