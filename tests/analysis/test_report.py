import json
import math
import re

import polars as pl
import pytest

import runtail as rt
from places import CASES, DATA, LOGS
from runtail._analysis import guess
from runtail._cli import main
from sweeps import ASHA, GRIDWORLDS, write_run, write_values


@pytest.fixture
def report(tmp_path):
    """The data behind a report. tests/integration shows it to a browser."""

    def build(root, *flags):
        assert main(["report", str(root), *flags, "-o", str(tmp_path / "out.html")]) == 0
        page = (tmp_path / "out.html").read_text(encoding="utf-8")
        return json.loads(re.search('type="application/json">(.*?)</script>', page)[1])

    return build


def drawn(data):
    return [
        tuple(figure["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis"))
        for figure in data["sections"][0]["figures"]
    ]


def test_a_tune_sweep_needs_no_arguments(report, capsys):
    data = report(ASHA)
    assert data["summary"] == "9 runs ranked by reward (last), highest first"
    assert data["summary"] in capsys.readouterr().err
    assert data["tally"] == [["failed", 2], ["finished", 7], ["diverged", 1]]
    assert drawn(data) == [("timesteps", name) for name in ("reward", "eval/reward", "learner/grad_norm")]
    assert ["config/reward", "dense"] in data["shared"]


def test_monitors_are_judged_by_many_episodes(report):
    data = report(LOGS / "sb3-seeds")
    assert data["summary"] == "3 runs ranked by r (mean of the last 100), highest first"
    assert drawn(data)[0] == ("timesteps", "r")
    assert [section["title"] for section in data["sections"]] == ["Curves"]


def test_the_metrics_of_all_logs_are_offered_once_and_each_along_its_own_steps(report):
    data = report(LOGS / "sb3-seeds", "r", "--columns", "train/value_*,l")
    assert drawn(data) == [("timesteps", "r"), ("time/total_timesteps", "train/value_loss"), ("timesteps", "l")]
    offered = [metric["name"] for metric in data["series"]["metrics"]]
    assert len(offered) == len(set(offered))
    assert "rollout/ep_rew_mean" in offered
    losses = rt.read_sweep(LOGS / "sb3-seeds", last=None, having="train/value_loss")
    assert sum(data["series"]["metrics"][1]["lengths"]) == losses.height


def test_every_guess_can_be_overruled(report):
    flags = "eval/reward --min --scope best -x training_iteration -c timesteps --by config/optim/name"
    data = report(ASHA, *flags.split())
    assert data["summary"] == "9 runs ranked by eval/reward (best), lowest first"
    assert drawn(data) == [("training_iteration", "eval/reward"), ("training_iteration", "timesteps")]
    assert "optim/name=sgd" in [trace.get("name") for trace in data["sections"][0]["figures"][0]["data"]]


def test_a_log_without_steps_runs_along_its_rows(report, tmp_path):
    write_run(tmp_path, "sweep/a", [{"loss": 2}, {"loss": 1}])
    assert drawn(report(tmp_path / "sweep")) == [("row of the log", "loss")]


def test_what_is_left_out_is_on_the_page(report, tmp_path):
    assert "skipped 1 bad line" in report(CASES / "jsonl-broken-middle-line", "step")["warnings"][0]
    write_run(tmp_path, "sweep/a", [{"step": 0, "loss": 2}])
    write_run(tmp_path, "sweep/b", [{"loss": 2}])
    assert "Not drawn: 1 run without step" in report(tmp_path / "sweep")["sections"][0]["caption"]


def test_a_crowd_gets_curves_for_its_best_runs_and_says_so(report, tmp_path):
    data = report(write_values(tmp_path / "sweep", "loss", **{f"r{n}": [-n, -n] for n in range(110)}))
    grey, *_, best = data["sections"][0]["figures"][0]["data"]
    assert (grey["name"], best["name"], len(data["runs"])) == ("92 other runs", "r109", 110)
    assert data["sections"][0]["caption"].startswith("The best 100 of 110 runs")


@pytest.mark.parametrize(
    ("names", "metric", "mode"),
    [
        ("episode_reward_max episode_len_mean episode_reward_mean timesteps_total", "episode_reward_mean", "max"),
        ("time/fps train/loss rollout/ep_rew_mean", "rollout/ep_rew_mean", "max"),
        ("epoch step train_loss val_loss", "val_loss", "min"),
        ("loss learning_rate eval_runtime eval_loss", "eval_loss", "min"),
        ("Epoch MaxEpRet AverageEpRet LossPi", "AverageEpRet", "max"),
        ("config/loss wall_time pid energy", "energy", None),
        ("run_id trial_id jobid RunID ppid local_rank batch_idx seed reward_model_id energy", "energy", None),
    ],
)
def test_the_metric_that_is_guessed(names, metric, mode):
    best = guess.metrics(pl.DataFrame(dict.fromkeys(names.split(), 1.0)))[0]
    assert (best, guess.mode(best, {})) == (metric, mode)


@pytest.mark.parametrize(
    ("metric", "order", "is_doubted"),
    [("val/cross_entropy", "lowest", False), ("ValError", "lowest", False), ("sharpness", "highest", True)],
)
def test_a_direction_that_the_name_does_not_tell_is_a_warning(report, tmp_path, metric, order, is_doubted):
    data = report(write_values(tmp_path / "sweep", metric, a=[1], b=[2]), metric)
    assert data["summary"].endswith(f"{order} first")
    assert ["--max or --min" in line for line in data["warnings"]] == [True] * is_doubted


def test_a_metric_that_is_named_like_an_id_is_known_by_its_fractions():
    assert guess.metrics(pl.DataFrame({"loss_id": 0.5, "mean_rank": 2.5, "task_id": 3, "run_id": "7"})) == [
        "loss_id",
        "mean_rank",
    ]


@pytest.mark.parametrize(("sign", "order"), [(1, "lowest"), (-1, "highest")])
def test_a_direction_that_the_name_does_not_tell_is_the_way_most_runs_move(report, tmp_path, sign, order):
    settling = [sign * value for value in [*range(50, 0, -1), *[0] * 150]]
    data = report(write_values(tmp_path / "sweep", "energy", a=settling, b=settling, c=settling[::-1]))
    assert (data["summary"], data["warnings"]) == (f"3 runs ranked by energy (last), {order} first", [])


def test_the_figures_share_their_colours_among_the_runs_that_they_draw(report, tmp_path):
    for run in range(12):
        write_run(tmp_path, f"sweep/{run}", [{"step": 0, "loss": run}] if run < 3 else [{"step": 0, "other": 1}])
    write_run(tmp_path, "sweep/z", [{"step": 0, "loss": 9, "rare": 1}])
    write_run(tmp_path, "sweep/zz", [{"step": 0, "rare": 1}])
    figures = report(tmp_path / "sweep", "loss", "-c", "rare")["sections"][0]["figures"]
    loss, rare = ({line["name"]: line["line"]["color"] for line in figure["data"]} for figure in figures)
    assert ({*rare}, rare["z"], len({*(loss | rare).values()})) == ({"z", "zz"}, loss["z"], 5)


def test_hundreds_of_parameters_leave_a_short_page(report, tmp_path):
    for run in range(2):
        write_run(tmp_path, f"sweep/{run}", [{"loss": run}], {f"p{index}": run for index in range(300)})
    data = report(tmp_path / "sweep")
    (warning,), panels = data["warnings"], data["sections"][-1]
    assert warning.endswith("'config/p63' and 236 more")
    assert (len(panels["figures"][0]["data"]), "24 of the 300" in panels["caption"]) == (24, True)


def rows(table):
    return [*zip(*(column["texts"] for column in table["columns"]), strict=True)]


def test_settings_compete_within_their_task_and_importance_is_judged_there(report):
    data = report(GRIDWORLDS)
    assert [column["title"] for column in data["settings"]["columns"]] == ["env", "#", "score", "runs", "algo"]
    assert rows(data["settings"])[0] == ("Taxi-v4", "1", "1.3 ± 1.5", "5", "q-learning")
    assert data["settings"]["marked"] == [True, False, False] * 3
    assert (rows(data["importance"])[0][0], data["importance"]["marked"]) == ("algo", [True])
    pooled = report(GRIDWORLDS, "--task", "", "--over", "seed,algo")
    assert (len(rows(pooled["settings"])), [row[0] for row in rows(pooled["importance"])]) == (3, ["env"])


def test_a_search_without_repeats_has_no_settings_and_names_no_winner(report):
    data = report(ASHA)
    assert (data["settings"], any(data["importance"]["marked"])) == (None, False)


@pytest.mark.parametrize(
    ("metric", "scope"),
    [
        *[(name, "mean of the last 100") for name in ("charts/episodic_return", "train/episode_reward", "ep_ret")],
        *[
            (name, "last")
            for name in ("episode_reward_mean", "eval/episode_reward", "rollout/ep_rew_mean", "step_reward")
        ],
    ],
)
def test_a_value_per_episode_is_scored_over_many(report, tmp_path, metric, scope):
    assert f"({scope})" in report(write_values(tmp_path / "sweep", metric, a=[1, 2]), metric)["summary"]


def test_each_kind_of_log_is_drawn_along_its_own_steps_and_no_panel_is_empty(report, tmp_path):
    write_values(tmp_path / "sweep", "reward", tuned=[1, 2])
    write_values(tmp_path / "sweep", "loss", broken=[math.nan])
    (tmp_path / "sweep" / "monitor.csv").write_text('#{"t_start": 1}\nr,l,t,won\n1,5,1,False\n1,5,2,True\n')
    data = report(tmp_path / "sweep", "won", "--max", "-c", "reward,loss")
    assert drawn(data) == [("timesteps", "won"), ("step", "reward")]
    assert data["sections"][0]["caption"].endswith("Not drawn: loss.")
    assert "mean of the last 100" in data["summary"]


def test_a_sweep_without_a_finite_value_has_no_figures(report, tmp_path):
    data = report(write_values(tmp_path / "sweep", "loss", a=[math.nan], b=[math.inf]))
    assert (data["sections"], data["series"], len(data["runs"])) == ([], None, 2)


def test_a_run_has_the_state_that_its_tracker_recorded(report):
    runs = report(DATA / "trackers" / "mlflow-files")["runs"]
    assert {("finished", "MLflow says FINISHED"), ("failed", "MLflow says FAILED")} <= {
        (run["status"], run["evidence"]) for run in runs
    }
