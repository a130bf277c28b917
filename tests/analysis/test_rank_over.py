import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import runtail as rt
from places import LOGS
from runtail import _core
from sweeps import ASHA, GRIDWORLDS, write_run, write_values

SCOPES = ["last", 3, "best", "mean"]


def study(root, scores, **more):
    """A run for each algorithm and seed. Each of `more` makes a parameter from the run's number."""
    runs = [(algo, seed, score) for algo, each in scores.items() for seed, score in enumerate(each)]
    for place, (algo, seed, score) in enumerate(runs):
        parameters = {"algo": algo, "seed": seed} | {name: make(place) for name, make in more.items()}
        write_run(root, f"{algo}{seed}", [{"m": score}], parameters)
    return root


def test_the_steady_setting_beats_the_lucky_seed(tmp_path):
    scores = {"lucky": [1, 2, 12], "steady": [6, 7, 9]}
    ranking = rt.rank(study(tmp_path, scores), "m", mode="max", over="seed")
    assert ranking.columns == ["score", "low", "high", "n", "runs", "config/algo"]
    assert ranking["config/algo"].to_list() == ["steady", "lucky"]
    for score, low, high, n, runs, algo in ranking.rows():
        expected = stats.ttest_1samp(scores[algo], 0).confidence_interval()
        assert (score, low, high) == pytest.approx((sum(scores[algo]) / 3, *expected))
        assert (n, runs) == (3, [f"{algo}{seed}" for seed in range(3)])
    assert rt.rank(tmp_path, "m", mode="min", over="config/seed", top=1)["config/algo"].to_list() == ["lucky"]


def test_text_that_differs_in_every_run_is_a_label(tmp_path):
    study(tmp_path, {"a": [1, 2], "b": [3, 4]}, folder=lambda n: f"/logs/{n}", started=lambda n: f"12:0{n}")
    with pytest.warns(rt.LogWarning, match="'config/folder', 'config/started'$") as caught:
        ranking = rt.rank(tmp_path, "m", mode="max", over="seed")
    assert [warning.filename for warning in caught] == [__file__]
    assert ranking.drop("low", "high", "runs").rows() == [(3.5, 2, "b"), (1.5, 2, "a")]


def test_with_a_single_seed_text_is_no_label(tmp_path):
    ranking = rt.rank(study(tmp_path, {"a": [1], "b": [2]}), "m", mode="max", over="seed")
    assert ranking.drop("runs").rows() == [(2, None, None, 1, "b"), (1, None, None, 1, "a")]


def test_addresses_never_tell_runs_apart_but_names_do(tmp_path):
    def function(n):
        return f"<function {'relu' if n < 2 else 'tanh'} at 0x7f3a1c2b4d{n}0>"

    study(tmp_path, {"a": [1, 2, 3, 4]}, act=function, hooks=lambda n: [f"<Hook object at 0x00000{n}AB12CD>"])
    assert rt.rank(tmp_path, "m", mode="max", over="seed")["n", "config/act", "config/hooks"].rows() == [
        (2, f"<function {name}>", ["<Hook object>"]) for name in ("tanh", "relu")
    ]


def test_columns_choose_what_is_shown_and_not_what_is_grouped():
    ranking = rt.rank(GRIDWORLDS, "return", mode="max", over="seed", columns="algo")
    assert (ranking.columns[5:], ranking.height) == (["config/algo"], 9)
    assert rt.rank(GRIDWORLDS, "return", mode="max", over=["seed", "env"])["n"].to_list() == [15] * 3


def test_an_unknown_parameter_comes_with_near_names():
    with pytest.raises(ValueError, match="'sead'; the nearest names are 'config/seed'"):
        rt.rank(GRIDWORLDS, "return", mode="max", over="sead")


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize(
    ("root", "metric", "over"),
    [(GRIDWORLDS, "return", "seed"), (GRIDWORLDS, "return", None), (LOGS / "sb3-seeds", "r", None)],
)
def test_a_history_ranks_as_its_folder_does(root, metric, over, scope):
    of_frame = rt.rank(rt.read_sweep(root, last=None), metric, mode="max", scope=scope, over=over)
    assert_frame_equal(of_frame, rt.rank(root, metric, mode="max", scope=scope, over=over))


def test_a_history_keeps_the_runs_that_lack_the_metric():
    ranking = rt.rank(rt.read_sweep(ASHA, last=None), "eval/reward", mode="min")
    assert ranking["run", "score"].rows() == rt.rank(ASHA, "eval/reward", mode="min")["run", "score"].rows()[:-1]


def test_a_frame_made_by_hand_may_have_plain_parameters():
    rows = [(f"{a}{seed}", a, seed, step, seed + step) for a in "ab" for seed in (1, 3) for step in (0, 1)]
    history = pl.DataFrame(rows, ["run", "algo", "seed", "step", "m"], orient="row")
    assert rt.rank(history, "m", mode="max", over="seed")["score", "n", "algo"].rows() == [(3, 2, "a"), (3, 2, "b")]
    with pytest.raises(ValueError, match="'seed' changes within a run"):
        rt.rank(history.drop("run"), "m", mode="max", over="seed")


def test_a_history_refuses_what_only_a_reader_can_do():
    history = pl.DataFrame({"m": [1]})
    assert rt.rank(history, "m", mode="max").rows() == [(".", 1)]
    with pytest.raises(TypeError, match="log is an option for reading"):
        rt.rank(history, "m", mode="max", log="progress.csv")
    with pytest.raises(TypeError, match="collect it first"):
        rt.rank(history.lazy(), "m", mode="max")


@pytest.mark.parametrize("scope", SCOPES)
def test_a_sweep_is_read_once_and_its_progress_is_told(tmp_path, monkeypatch, scope):
    reads, told, score = [], [], _core.score
    monkeypatch.setattr(_core, "score", lambda *arguments: reads.append(1) or score(*arguments))
    write_values(tmp_path, a=[1, 2], b=[3, None])
    rt.rank(tmp_path, "m", mode="max", scope=scope, progress=lambda *counts: told.append(counts))
    assert (len(reads), told[-1]) == (1, (2, 2))
