import math
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import runtail as rt
from runtail._analysis.student import fractional_critical_value
from sweeps import AWKWARD_NAMES, GRIDWORLDS

HOWS = ["iqm", "mean", "median", "optimality_gap"]


def table(**algos):
    """Each algorithm is a list of tasks, and each task a list of scores."""
    rows = [(algo, task, float(x)) for algo, tasks in algos.items() for task, xs in enumerate(tasks) for x in xs]
    return pl.DataFrame(rows, ["config/algo", "config/env", "score"], orient="row")


def tied(generator, tasks, seeds):
    return generator.integers(-3, 9, (tasks, seeds)) / 4


def by_definition(how, tasks):
    """For equally long tasks, stacked along the first axis, with their seeds along the last."""
    tasks = np.asarray(tasks)
    pooled = np.concatenate(tasks, axis=-1)
    if how == "iqm":
        return stats.trim_mean(pooled, 0.25, axis=-1)
    if how == "optimality_gap":
        return np.maximum(1 - pooled, 0).mean(axis=-1)
    return getattr(np, how)(tasks.mean(axis=-1), axis=0)


def chance(ours, theirs):
    return np.mean(
        [
            stats.mannwhitneyu(x, y, axis=-1, method="asymptotic").statistic / (np.shape(x)[-1] * np.shape(y)[-1])
            for x, y in zip(ours, theirs, strict=True)
        ],
        axis=0,
    )


def scipy_interval(samples, statistic, confidence=0.95):
    options = {"n_resamples": 10_000, "method": "percentile", "confidence_level": confidence, "random_state": 1}
    return stats.bootstrap(samples, lambda *each, axis: statistic(each), **options).confidence_interval


@pytest.mark.parametrize("how", HOWS)
def test_estimates_agree_with_scipy(how):
    generator = np.random.default_rng(0)
    for _ in range(25):
        scores = tied(generator, generator.integers(1, 6), generator.integers(1, 9))
        found = rt.stats.aggregate(table(a=scores), "algo", task="env", how=how, reps=1)
        assert found["estimate", "n"].row(0) == (pytest.approx(by_definition(how, scores), abs=1e-12), scores.size)


@pytest.mark.parametrize("seed", range(15))
def test_improvement_agrees_with_mann_whitney(seed):
    generator = np.random.default_rng(seed)
    ours, theirs = ([tied(generator, 1, generator.integers(1, 9))[0] for _ in range(4)] for _ in range(2))
    for mode, expected in (("max", chance(ours, theirs)), ("min", chance(theirs, ours))):
        found = rt.stats.improvement(
            table(new=ours, old=theirs), "algo", baseline="old", task="env", mode=mode, reps=50
        )
        assert found["config/algo", "probability"].rows() == [("new", pytest.approx(expected))]
        assert found["low"][0] <= found["high"][0]


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize("confidence", [0.95, 0.6])
def test_percentile_intervals_agree_with_scipy(how, confidence):
    scores = np.random.default_rng(0).lognormal(np.arange(5)[:, None] / 4 - 1, 0.6, (5, 12))
    low, high = scipy_interval(tuple(scores), lambda each: by_definition(how, each), confidence)
    found = rt.stats.aggregate(table(a=scores), "algo", task="env", how=how, confidence=confidence, method="percentile")
    assert found["low", "high"].row(0) == pytest.approx((low, high), abs=(high - low) / 25)


def test_the_percentile_interval_of_an_improvement_agrees_with_scipy():
    generator = np.random.default_rng(0)
    ours, theirs = generator.normal(0.5, 1, (3, 9)), generator.normal(0, 1, (3, 6))
    low, high = scipy_interval((*ours, *theirs), lambda each: chance(each[:3], each[3:]))
    found = rt.stats.improvement(table(new=ours, old=theirs), "algo", baseline="old", task="env", method="percentile")
    assert found["low", "high"].row(0) == pytest.approx((low, high), abs=(high - low) / 25)


def test_the_percentile_band_of_a_profile_agrees_with_scipy():
    scores = np.random.default_rng(0).normal(np.arange(4)[:, None] / 2, 1, (4, 30))
    for _, tau, *found in rt.stats.profile(
        table(a=scores), "algo", task="env", thresholds=[0, 1], method="percentile"
    ).rows():
        interval = scipy_interval(tuple(scores), lambda each, tau=tau: (np.array(each) > tau).mean(axis=(0, -1)))
        assert found == pytest.approx([(scores > tau).mean(), *interval], abs=0.01)


def share_held(found, truth):
    return ((found["low"] <= truth) & (truth <= found["high"])).mean()


@pytest.mark.parametrize("tasks", [1, 10])
@pytest.mark.parametrize("seeds", [3, 10])
def test_intervals_hold_their_level(tasks, seeds):
    # Tasks that lie evenly around zero have an IQM and a mean of zero, and half of their runs above it.
    centres = np.arange(tasks)[:, None] / 5 - (tasks - 1) / 10
    studies = np.random.default_rng(0).normal(centres, 1, (300, tasks, seeds))
    scores = table(**{str(place): study for place, study in enumerate(studies)})
    for how in ("iqm", "mean"):
        assert 0.9 <= share_held(rt.stats.aggregate(scores, "algo", task="env", how=how, reps=400), 0) <= 0.99
    assert share_held(rt.stats.profile(scores, "algo", task="env", thresholds=[0]), 0.5) >= 0.9
    chances = [
        rt.stats.improvement(table(old=old, new=new), "algo", task="env", baseline="old")
        for old, new in zip(studies[:100], studies[100:200], strict=True)
    ]
    assert share_held(pl.concat(chances), 0.5) >= 0.9


def test_the_interval_of_one_tasks_mean_is_close_to_students():
    scores = np.random.default_rng(0).normal(size=6)
    low, high = stats.ttest_1samp(scores, 0).confidence_interval()
    found = rt.stats.aggregate(table(a=[scores]), "algo", how="mean")
    assert found["low", "high"].row(0) == pytest.approx((low, high), abs=(high - low) / 15)


@pytest.mark.parametrize("freedom", [1, 1.5, 2.3, 7.9, 40])
def test_degrees_of_freedom_need_not_be_whole(freedom):
    assert fractional_critical_value(0.95, freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.03)


def test_three_narrow_passes_do_not_prove_that_there_is_no_gap():
    found = rt.stats.aggregate(table(narrow=[[1.05, 1.5, 2]], clear=[[9, 9.5, 10]]), "algo", how="optimality_gap")
    assert [(gap, high > 0.3) for gap, high in found["estimate", "high"].rows()] == [(0, True), (0, False)]


def test_three_wins_prove_no_certainty_and_no_interval_leaves_its_range():
    scores = table(new=[[4, 5, 9]], old=[[0.5, 2, 3]])
    for mode, estimate in (("max", 1), ("min", 0)):
        _, chance, low, high = rt.stats.improvement(scores, "algo", baseline="old", mode=mode).row(0)
        assert 0 <= low <= chance == estimate <= high <= 1
        assert high - low > 0.5
    profile = rt.stats.profile(scores, "algo")
    assert all(0 <= low <= fraction <= high <= 1 and high - low > 0.5 for *_, fraction, low, high in profile.rows())
    assert rt.stats.aggregate(scores, "algo", how="optimality_gap")["low"].to_list() == [0, 0]


@pytest.mark.parametrize("how", HOWS)
def test_a_task_with_more_seeds_counts_no_more(how):
    even, uneven = [[0, 1, 2, 9], [0.5, 3, 4, 5]], [[0, 1, 2, 9] * 3, [0.5, 3, 4, 5]]
    found = rt.stats.aggregate(table(even=even, uneven=uneven), "algo", task="env", how=how, reps=1)
    assert found["estimate"].to_list() == pytest.approx([by_definition(how, even)] * 2)


def test_a_profile_counts_strictly_and_weighs_tasks_alike():
    scores = table(a=[[1, 2, 2, 3], [3]])
    assert rt.stats.profile(scores, "algo", task="env")["threshold", "fraction"].rows() == [
        (1, 7 / 8),
        (2, 5 / 8),
        (3, 0),
    ]
    assert rt.stats.profile(scores, "algo", task="env", mode="min")["fraction"].to_list() == [0, 1 / 8, 3 / 8]


def test_an_outlier_of_any_size_leaves_the_iqm_alone():
    assert rt.stats.aggregate(table(a=[[-1e300, 1, 2, 1e300]]), "algo", reps=1)["estimate"][0] == 1.5


def test_the_best_group_comes_first_and_the_gap_follows_the_mode():
    scores = table(small=[[0.5, 1]], large=[[2, 4]])

    def ranked(**options):
        return rt.stats.aggregate(scores, "algo", reps=1, **options)["config/algo", "estimate"].rows()

    assert ranked() == ranked(mode="min")[::-1] == [("large", 3), ("small", 0.75)]
    assert ranked(how="optimality_gap") == [("large", 0), ("small", 0.25)]
    assert ranked(how="optimality_gap", mode="min", gamma=2) == [("small", 0), ("large", 1)]


def test_a_result_depends_on_the_seed_and_not_on_other_groups_or_the_order_of_rows():
    generator = np.random.default_rng(0)
    scores = table(a=generator.random((3, 5)), b=generator.random((3, 4)))

    def of_a(frame, seed=0):
        return rt.stats.aggregate(frame, "algo", task="env", reps=200, seed=seed).filter(pl.col("config/algo") == "a")

    assert_frame_equal(of_a(scores.sample(fraction=1, shuffle=True, seed=1)), of_a(scores.head(15)), check_exact=True)
    assert of_a(scores, seed=1)["low"][0] != of_a(scores)["low"][0]


def test_one_seed_for_each_task_gives_no_interval():
    scores = table(a=[[1], [2]], b=[[2], [2]])
    for found in (
        rt.stats.aggregate(scores, "algo", task="env"),
        rt.stats.improvement(scores, "algo", task="env", baseline="a"),
        rt.stats.profile(scores, "algo", task="env"),
    ):
        assert found["low"].null_count() == found["high"].null_count() == found.height > 0


def test_what_is_left_out_is_counted_in_one_warning():
    scores = table(a=[[1, 3, math.nan], [50]], b=[[2, math.nan]], late=[[math.nan]]).fill_nan(None)
    with pytest.warns(rt.LogWarning, match=r"(?s)3 runs without a finite 'score'.*1 task .* env=1") as caught:
        found = rt.stats.aggregate(scores, "algo", task="env", how="mean")
    assert [warning.filename for warning in caught] == [__file__]
    assert found["config/algo", "estimate", "n"].rows() == [("a", 2, 2), ("b", 2, 1), ("late", None, 0)]


@pytest.mark.parametrize(("mode", "worst"), [("max", (1, 100)), ("min", (9, 300))])
def test_a_run_that_diverged_gets_the_worst_score_of_its_task(mode, worst):
    def study(first, second):
        return table(risky=[[9, first], [second, 200]], safe=[[1, 5], [100, 300]])

    unmarked = study(math.nan, math.inf)
    marked = study(4, math.nan).fill_nan(None).with_columns(diverged=pl.int_range(8).is_in([1, 2]))
    for verdict in (
        partial(rt.stats.aggregate, by="algo", how="mean", reps=100),
        partial(rt.stats.improvement, by="algo", baseline="safe"),
        partial(rt.stats.profile, by="algo"),
        partial(rt.stats.importance, reps=100),
    ):
        for scores in (unmarked, marked):
            with pytest.warns(rt.LogWarning, match="gave 2 runs that diverged"):
                found = verdict(scores, task="env", mode=mode)
            assert_frame_equal(found, verdict(study(*worst), task="env", mode=mode))


def test_several_columns_make_a_group_and_null_and_lists_are_values():
    scores = pl.DataFrame({"net": [[8], [8], None], "lr": [1, 2, 1], "r": [1, 2, 3]})
    found = rt.stats.improvement(scores, ["net", "lr"], baseline=([8], 2), score="r")
    assert found["net", "lr", "probability"].rows() == [(None, 1, 1), ([8], 1, 0)]


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_taken_literally(name):
    scores = pl.DataFrame({name: [1, 1, 2, 2], "ab": [1, 3, 5, 7], "k": 0})
    assert rt.stats.aggregate(scores, name, score="ab", reps=1).get_column(name).to_list() == [2, 1]
    assert rt.stats.aggregate(scores, "k", task=name, score="ab", reps=1)["estimate"][0] == 4
    assert rt.stats.aggregate(scores, "k", score=name, reps=1)["estimate"][0] == 1.5
    assert rt.stats.importance(scores, score="ab", reps=1)["parameter"].to_list() == [name]


def test_no_runs_give_no_rows():
    scores = table(a=[[1, 2]])
    for function in (rt.stats.aggregate, rt.stats.profile):
        assert_frame_equal(function(scores.clear(), "algo"), function(scores, "algo").clear())
    assert rt.stats.importance(scores.clear()).columns == ["parameter", "importance", "p_value"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda scores: rt.stats.aggregate(scores, "alg"), "nearest names are 'config/algo'"),
        (lambda scores: rt.stats.aggregate(scores, "algo", how="max"), "how must"),
        (lambda scores: rt.stats.aggregate(scores, "algo", mode="up"), "mode must"),
        (lambda scores: rt.stats.aggregate(scores, "algo", method="bca"), "method must"),
        (lambda scores: rt.stats.aggregate(scores, "algo", reps=0), "reps must"),
        (lambda scores: rt.stats.aggregate(scores, "algo", confidence=95), "confidence must"),
        (lambda scores: rt.stats.aggregate(scores, "algo", task="algo"), "both by and task"),
        (lambda scores: rt.stats.aggregate(scores, "algo", task="score"), "no task in common"),
        (lambda scores: rt.stats.aggregate(scores.with_columns(n=1), "n"), "rename 'n'"),
        (lambda scores: rt.stats.profile(scores, "algo", thresholds=[math.nan]), "NaN"),
        (lambda scores: rt.stats.improvement(scores, "algo", baseline="c"), "algo=a; algo=b"),
    ],
)
def test_wrong_arguments(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(table(a=[[1, 2]], b=[[3, 4]]))


def search(generator, runs):
    return pl.DataFrame(
        {
            "run": [f"r{n}" for n in range(runs)],
            "config/lr": 10 ** generator.uniform(-6, -1, runs),
            "config/optimiser": generator.choice(["adam", "sgd", "lion"], runs),
            "config/decay": generator.random(runs),
            "config/batch": generator.choice([32, 64, 128, 256], runs),
            "config/flag": generator.random(runs) < 0.5,
            "config/seed": np.arange(runs) % 3,
            "config/folder": [f"/logs/{n}" for n in range(runs)],
            "config/fixed": 1,
        }
    )


def significant(found):
    return found.filter(pl.col("p_value") <= 0.05)["parameter"].to_list()


@pytest.mark.parametrize("seed", range(4))
def test_importance_finds_a_peak_on_a_log_scale_and_a_category(seed):
    generator = np.random.default_rng(seed)
    runs = search(generator, 200)
    score = (
        -((np.log10(runs["config/lr"].to_numpy()) + 3.5) ** 2) + 2.5 * (runs["config/optimiser"] == "lion").to_numpy()
    )
    found = rt.stats.importance(runs.with_columns(score=score + generator.normal(0, 0.5, 200)), reps=500)
    assert significant(found)[:2] == ["config/lr", "config/optimiser"]
    assert found["importance"][2] < 0.06 < 0.2 < found["importance"][1]
    assert {*found["parameter"][2:]} == {"config/decay", "config/batch", "config/flag"}


def test_importance_is_epsilon_squared_from_an_analysis_of_variance():
    generator = np.random.default_rng(0)
    level = generator.integers(0, 4, 60)
    score = level / 2 + generator.normal(size=60)
    f = stats.f_oneway(*(score[level == each] for each in range(4))).statistic
    found = rt.stats.importance(pl.DataFrame({"p": [None if each == 0 else each for each in level], "score": score}))
    assert found["importance"][0] == pytest.approx((f - 1) / (f + 56 / 3))


def test_noise_has_a_significant_winner_no_more_often_than_the_level_allows():
    generator = np.random.default_rng(0)
    studies = (search(generator, 30).with_columns(score=generator.lognormal(size=30)) for _ in range(120))
    # Unadjusted, five parameters would give a winner 27 times in 120.
    assert sum(bool(significant(rt.stats.importance(study, reps=199))) for study in studies) <= 11


def test_importance_within_tasks_is_not_drowned_by_their_scales():
    generator = np.random.default_rng(0)
    env, good = np.arange(60) % 3, np.arange(60) % 2
    score = 100.0**env * (5 + good + generator.normal(0, 0.3, 60))
    runs = pl.DataFrame({"config/env": env, "config/good": good, "config/horizon": env * 100, "score": score})
    assert "config/good" not in significant(rt.stats.importance(runs))
    within = rt.stats.importance(runs, task="env")
    assert significant(within) == within["parameter"].to_list() == ["config/good"]


def test_one_huge_score_does_not_drown_the_rest():
    generator = np.random.default_rng(0)
    runs = search(generator, 100)
    loss = runs["config/decay"].to_numpy() + generator.normal(0, 0.1, 100)
    loss[0] = 1e200
    assert significant(rt.stats.importance(runs.with_columns(score=loss), mode="min", reps=500)) == ["config/decay"]


def test_equal_scores_make_nothing_important():
    assert rt.stats.importance(pl.DataFrame({"p": [1, 1, 2, 2], "score": 0.1})).rows() == [("p", 0, 1)]


def test_a_ranking_goes_straight_in():
    scores = rt.rank(GRIDWORLDS, "return", mode="max", scope=5)
    assert significant(rt.stats.importance(scores, task="env")) == ["config/algo"]
    assert rt.stats.aggregate(scores, "algo", task="env", reps=10)["n"].to_list() == [15] * 3
