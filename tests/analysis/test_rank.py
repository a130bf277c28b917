import json
import math
import random
import statistics

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import runtail as rt
from opened import opened
from places import CASES, LOGS
from sweeps import ASHA, AWKWARD_NAMES, trial_numbers, write_run, write_values

NAN, INF = math.nan, math.inf
SCOPES = ["last", 1, 3, "best", "mean"]


def scores(root, metric="m", mode="max", **options):
    return rt.rank(root, metric, mode=mode, **options)["run", "score"].rows()


def test_a_real_sweep_lists_every_trial_and_the_nan_one_never_wins():
    ranking = rt.rank(ASHA, "reward", mode="max")
    assert trial_numbers(ranking) == [5, 4, 1, 3, 2, 7, 6, 0, 8]
    assert ranking["score"].to_list() == [142.25, 64.625, 34.875, 33.875, 24.875, 20.75, 17.75, None, None]
    assert ranking["config/seed"].to_list() == trial_numbers(ranking)
    assert ranking.columns == ["run", "score", "diverged", *rt.read_sweep(ASHA, columns="config/*").columns[1:]]
    assert trial_numbers(rt.rank(ASHA, "reward", mode="min")) == [6, 7, 2, 3, 1, 4, 5, 0, 8]


def test_a_sparse_metric_is_averaged_over_its_own_rows():
    (log,) = ASHA.glob("*_00005_*/result.json")
    reported = [row["eval"]["reward"] for row in map(json.loads, log.read_text().splitlines()) if "eval" in row]
    best = rt.rank(ASHA, "eval/reward", mode="max", scope="mean", top=1)
    assert (trial_numbers(best), best["score"][0]) == ([5], pytest.approx(statistics.mean(reported)))


@pytest.mark.parametrize(
    ("case", "metric", "mode", "scope", "expected"),
    [
        ("ray-best-last-vs-ever", "score", "max", "last", [("trial_b", 6.0), ("trial_a", 2.0)]),
        ("ray-best-last-vs-ever", "score", "max", "best", [("trial_a", 8.0), ("trial_b", 6.0)]),
        ("ray-best-last-vs-ever", "score", "max", "mean", [("trial_b", 13 / 3), ("trial_a", 11 / 3)]),
        ("ray-best-last-vs-ever", "score", "max", 2, [("trial_a", 5.0), ("trial_b", 5.0)]),
        ("ray-nan-best-trial", "score", "max", "best", [("trial_b", 2.0), ("trial_c", 1.5), ("trial_a", None)]),
        ("ray-float32-nan-as-string", "loss", "min", "best", [("trial_a", 0.25)]),
        ("ray-late-metric", "eval/score", "max", "last", [("trial_a", 5.0)]),
        *[
            ("ray-trial-never-reported", "loss", "min", scope, [("trial_a", 0.5), ("trial_b", None)])
            for scope in SCOPES
        ],
    ],
)
def test_cases(case, metric, mode, scope, expected):
    assert scores(CASES / case, metric, mode, scope=scope) == expected


def plain_score(values, mode, scope):
    reported = [value for value in values if isinstance(value, int | float)]
    if scope in ("best", "mean"):
        counted = [value for value in reported if math.isfinite(value)]
    else:
        counted = reported[-(1 if scope == "last" else scope) :]
    if not counted:
        return None
    score = {"max": max, "min": min}[mode](counted) if scope == "best" else sum(counted) / len(counted)
    return score if math.isfinite(score) else None


@pytest.mark.filterwarnings("ignore:.*is a String column")
@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_plain_python(tmp_path, seed):
    draw = random.Random(seed)
    pool = [1, 2, 2.5, -4.0, 0, None, None, NAN, INF, -INF, *(["oom"] if seed % 2 else [])]
    runs = {f"run_{n}": draw.choices(pool, k=draw.randrange(6)) for n in range(14)}
    write_values(tmp_path, **runs)
    for mode, sign in (("max", -1), ("min", 1)):
        for scope in SCOPES:
            plain = [(run, plain_score(values, mode, scope)) for run, values in runs.items()]
            plain.sort(key=lambda pair, sign=sign: INF if pair[1] is None else sign * pair[1])
            assert scores(tmp_path, mode=mode, scope=scope) == [(run, pytest.approx(score)) for run, score in plain]


def test_equal_runs_have_equal_means(tmp_path):
    draw = random.Random(0)
    values = [draw.random() for _ in range(1001)]
    ranking = scores(write_values(tmp_path, **{f"run_{n}": values for n in range(30)}), scope="mean")
    assert ranking == [(f"run_{n}", ranking[0][1]) for n in range(30)]


def test_the_parameters_are_those_of_the_scored_row(tmp_path):
    write_run(tmp_path, "a", [{"m": m, "config": {"lr": lr}} for m, lr in [(1, 0.1), (9, 0.2), (9, 0.3), (2, 0.4)]])
    write_run(tmp_path, "b", [], {"lr": 7, "only": [1]})
    assert rt.rank(tmp_path, "m", mode="max", scope="best").rows() == [("a", 9.0, 0.2, None), ("b", None, 7.0, [1])]
    assert rt.rank(tmp_path, "m", mode="max", scope="mean")["config/lr"].to_list() == [0.4, 7.0]


@pytest.mark.parametrize("scope", SCOPES)
def test_a_silent_run_may_have_parameters_of_another_type(tmp_path, scope):
    write_run(tmp_path, "a", [{"m": 1}], {"batch": 32, "hidden": [8], "clip": 1, "sizes": [1]})
    write_run(tmp_path, "b", [], {"batch": "auto", "hidden": 4, "clip": 0.5, "sizes": [0.5]})
    ranking = rt.rank(tmp_path, "m", mode="max", scope=scope)
    assert ranking.rows() == [("a", 1.0, "32", "[8]", 1.0, [1.0]), ("b", None, "auto", "4", 0.5, [0.5])]


def test_text_among_the_numbers_warns_once_and_is_passed_over(tmp_path):
    write_values(tmp_path, a=[9, "oom"], b=[10])
    with pytest.warns(rt.LogWarning, match="String column") as caught:
        assert scores(tmp_path) == [("b", 10.0), ("a", 9.0)]
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("scope", ["last", "best"])
@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_taken_literally(tmp_path, name, scope):
    write_run(tmp_path, "a", [{name: 1, "val_loss": 9, "ab": 9}], {name: "x"})
    write_run(tmp_path, "b", [{name: 2, "val_loss": 0, "ab": 0}], {name: "y"})
    assert rt.rank(tmp_path, name, mode="max", scope=scope).to_dicts() == [
        {"run": "b", "score": 2.0, f"config/{name}": "y"},
        {"run": "a", "score": 1.0, f"config/{name}": "x"},
    ]


def test_options_reach_the_reader(tmp_path):
    rows = [{"m": 1, "score": 7, "epoch": 0}, {"epoch": 1}, {"m": 5}]
    write_run(tmp_path, "a", rows, {"optim": {"lr": 0.5}})
    assert rt.rank(tmp_path, "m", mode="max", key_sep=".").columns == ["run", "score", "config.optim.lr"]
    shown = rt.rank(tmp_path, "m", mode="max", having="epoch", columns=["epoch", "score"])
    assert shown.to_dicts() == [{"run": "a", "score": 1.0, "epoch": 0, "log/score": 7}]
    assert rt.rank(tmp_path, "m", mode="max", columns=[]).rows() == [("a", 5.0)]


def test_monitors_rank_by_their_last_episodes():
    assert scores(LOGS / "sb3-resumed", "r", scope=100) == [(".", pytest.approx(117.9, abs=0.05))]


def test_top():
    assert [trial_numbers(rt.rank(ASHA, "reward", mode="max", top=top)) for top in (0, 2)] == [[], [5, 4]]


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("metric", ["rewrad", "rew*"])
def test_an_unknown_metric_is_an_error_with_near_names(metric, scope):
    with pytest.raises(rt.LogError, match=r"no run has logged .*nearest names are 'reward'"):
        rt.rank(ASHA, metric, mode="max", scope=scope)


@pytest.mark.parametrize("metric", ["hostname", "hist/returns"])
def test_a_metric_without_numbers_is_an_error(metric):
    with pytest.raises(rt.LogError, match="holds no numbers"):
        rt.rank(ASHA, metric, mode="max")


@pytest.mark.filterwarnings("ignore:.*no row read has a column")
@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("rows", [[], [{"m": None}]])
def test_a_sweep_with_no_value_yet_is_listed(tmp_path, rows, scope):
    write_run(tmp_path, "a", rows, {"lr": 1})
    ranking = rt.rank(tmp_path, "m", mode="max", scope=scope)
    assert (ranking.rows(), ranking["score"].dtype) == ([("a", None, 1)], pl.Float64)


@pytest.mark.parametrize("wrong", [{"mode": "maximum"}, {"scope": "all"}, {"scope": 0}, {"scope": True}, {"top": -1}])
def test_wrong_arguments(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must"):
        rt.rank(ASHA, "reward", **{"mode": "max"} | wrong)


@pytest.mark.parametrize("scope", ["last", 2, "best"])
def test_a_run_without_the_metric_has_the_parameters_of_its_last_row(tmp_path, scope):
    write_run(tmp_path, "a", [{"m": 1, "config": {"lr": 1}}], {"lr": 1})
    write_run(tmp_path, "b", [{"epoch": 7, "config": {"lr": 2}}], {"lr": 9})
    assert rt.rank(tmp_path, "m", mode="max", scope=scope).rows() == [("a", 1, 1), ("b", None, 2)]


def test_booleans_count_beside_numbers(tmp_path):
    with pytest.warns(rt.LogWarning, match="String"):
        ranking = rt.rank(write_values(tmp_path, a=[False], b=[0.5], c=[True]), "m", mode="max")
    assert ranking.rows() == [("c", 1), ("b", 0.5), ("a", 0)]


@pytest.mark.parametrize("scope", [np.int64(5), "mean"])
def test_runs_on_the_same_plateau_tie(tmp_path, scope):
    ranking = rt.rank(write_values(tmp_path, a=[0.7] * 3, b=[0.7] * 2), "m", mode="max", scope=scope)
    assert ranking.rows() == [("a", 0.7), ("b", 0.7)]


@pytest.mark.parametrize("scope", SCOPES)
def test_a_silent_run_and_mixed_types_cost_no_second_read(tmp_path, scope):
    write_run(tmp_path, "a", [{"m": 1}, {"m": "oom"}], {"batch": 32})
    write_run(tmp_path, "b", [{"epoch": 1}], {"batch": "auto"})
    with opened(tmp_path) as files, pytest.warns(rt.LogWarning, match="String column"):
        ranking = rt.rank(tmp_path, "m", mode="max", scope=scope, n_threads=1)
    assert ranking.rows() == [("a", 1.0, "32"), ("b", None, "auto")]
    # The warning opens a log once more to count its lines, and so does a tail that has met only text.
    opens = 3 if scope in ("last", 1) else 2
    assert sorted(files) == ["a/params.json", *["a/result.json"] * opens, "b/params.json", "b/result.json"]


@pytest.mark.parametrize("seed", range(6))
def test_the_scored_row_is_that_of_the_history(tmp_path, seed):
    """Values that stay the same for a stretch are not parsed again, and a long log is shared among threads."""
    draw = random.Random(seed)
    for run in range(1 if seed == 0 else 5):
        row, rows = {"m": 1.5, "tag": "a", "config": {"lr": 0.1, "sizes": [1]}}, []
        for step in range(12_000 if seed == 0 else draw.randrange(1, 40)):
            changes = {"m": draw.choice([None, NAN, 0.5, 2.0, 3]), "tag": draw.choice("abc")}
            changes["config"] = {"lr": draw.random(), "sizes": [step]}
            row = row | {name: value for name, value in changes.items() if draw.random() < 0.1}
            rows.append({"step": step} | row)
        write_run(tmp_path, f"run_{run}", rows, {"lr": 7, "seed": run})
    history = rt.read_sweep(tmp_path, last=None)
    for scope in SCOPES:
        for having in (None, "tag"):
            how = {"mode": "min", "scope": scope, "having": having, "columns": ["step", "tag", "config/*"]}
            assert_frame_equal(rt.rank(tmp_path, "m", n_threads=3, **how), rt.rank(history, "m", **how))


@pytest.mark.parametrize("scope", SCOPES)
def test_a_parameter_can_be_the_metric(tmp_path, scope):
    write_run(tmp_path, "a", [{"step": 1}], {"lr": 1})
    write_run(tmp_path, "b", [{"step": 1}], {"lr": 2})
    assert rt.rank(tmp_path, "config/lr", mode="max", scope=scope).rows() == [("b", 2.0, 2), ("a", 1.0, 1)]
