"""One training is one run: its attempts, its parts, its copies, its other logs and its console."""

import json

import pytest

import runtail as rt
from event_records import attempt, scalars
from live_logs import append
from opened import opened
from reading import assert_has, json_lines, monitor, warns, write, write_tree

TABLE = "epoch,loss\n1,1.5\n2,0.75\n3,0.5\n"
CONSOLE = "Starting\n" + "".join(f"epoch {epoch} loss={1 / epoch}\n" for epoch in (1, 2, 4))


def runs(root, **options):
    return rt.read_sweep(root, **options)["run"].to_list()


def events(began, steps):
    return {f"events.out.tfevents.{began}.host": attempt(began, steps)}


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.mark.parametrize(
    "names",
    [
        ("version_9", "version_10", "version_11"),
        ("2026-03-01_12-00-00", "2026-03-02_08-00-00", "2026-03-03_08-00-00"),
        ("Dec30_21-45-59_node1", "Jan01_08-00-00_node2", "Jan02_08-00-00_node1"),
    ],
)
def test_a_folder_that_resumes_the_one_before_is_an_attempt_and_one_that_starts_anew_a_run(names, tmp_path):
    steps = [range(10), range(8, 12), range(5)]
    for name, began, own in zip(names, (1000, 2000, 3000), steps, strict=True):
        write_tree(tmp_path / name, events(began, own))
    assert sorted(runs(tmp_path)) == sorted([names[0], names[2]])
    expected = [*range(1000, 1008), *range(2008, 2012)]
    assert rt.read(tmp_path / names[0])["loss"].to_list() == expected
    assert rt.read_sweep(tmp_path, last=None).filter(run=names[0])["loss"].to_list() == expected


def test_a_run_that_only_logs_more_seldom_resumes_nothing(tmp_path):
    write_tree(tmp_path / "version_0", events(1000, range(9, 100, 10)))
    write_tree(tmp_path / "version_1", events(2000, range(49, 500, 50)))
    assert runs(tmp_path) == ["version_0", "version_1"]


def test_a_followed_run_goes_on_into_its_next_attempt(tmp_path):
    follower = rt.follow(write_tree(tmp_path / "version_0", events(1000, range(10))), 3)
    follower.poll()
    write_tree(tmp_path / "version_1", events(2000, [7, 8]))
    assert follower.poll()["loss"].to_list() == [2007, 2008]
    assert follower.frame()["loss"].to_list() == [1006, 2007, 2008]


def test_lying_under_a_log_does_not_make_a_part(tmp_path):
    files = {"0.monitor.csv": monitor((1, 1, 1)), **under("PPO_1", events(1, [0])), **under("PPO_2", events(2, [0]))}
    assert runs(write_tree(tmp_path, files)) == [".", "PPO_1", "PPO_2"]


def test_final_scores_above_the_runs_are_no_run_and_cost_no_look_into_those(tmp_path):
    files = {"results.csv": "name,loss\na,0.5\nb,0.5\n", "a/metrics.csv": TABLE, "b/metrics.csv": TABLE}
    with opened(write_tree(tmp_path, files)) as names:
        assert runs(tmp_path) == ["a", "b"]
    assert names.count("b/metrics.csv") == 1


def test_a_tune_trial_opens_only_its_result_and_its_parameters(tmp_path):
    files = {"params.json": "{}", "result.json": json_lines({"loss": 1}), "progress.csv": "loss\n1\n", **events(1, [0])}
    with opened(write_tree(tmp_path, {**files, "params.json": '{"lr": 1}'})) as names:
        rt.read_sweep(tmp_path)
        rt.rank(tmp_path, "loss", mode="min")
    assert set(names) == {"params.json", "result.json"}


SB3 = {
    "0.monitor.csv": monitor((1, 10, 1), (2, 20, 2)),
    "progress.csv": "time/total_timesteps,eval/mean_reward\n10,5.5\n20,\n",
    "tb/PPO_1/events.out.tfevents.1.host": scalars(10, {"eval/mean_reward": 5.5, "train/value_loss": 0.25}),
}


def test_every_reader_takes_a_named_metric_from_the_first_log_that_has_it(tmp_path):
    run = write_tree(tmp_path / "run", SB3)
    for options in ({"having": "eval/mean_reward"}, {"columns": ["time/total_timesteps", "eval/mean_reward"]}):
        frames = [
            rt.read(run, **options),
            rt.tail(run, **options),
            rt.follow(run, **options).frame(),
            rt.read_sweep(tmp_path, last=None, **options),
            rt.scan_sweep(tmp_path, **options).collect(),
            rt.follow_sweep(tmp_path, last=5, **options).frame(),
        ]
        assert {frame["time/total_timesteps", "eval/mean_reward"].row(0) for frame in frames} == {(10, 5.5)}
    assert rt.rank(tmp_path, "train/value_loss", mode="min")["score"].to_list() == [0.25]


def test_a_row_for_each_run_draws_on_all_of_its_logs(tmp_path):
    write_tree(tmp_path / "run", SB3)
    expected = {"r": [2.0], "eval/mean_reward": [5.5], "train/value_loss": [0.25]}
    assert_has(rt.summarize(tmp_path), expected)
    assert_has(rt.summarize(tmp_path, columns=list(expected)), expected)
    assert_has(rt.read_sweep(tmp_path, columns=list(expected)), expected)


def test_a_follower_finds_a_metric_that_another_log_gains_later(tmp_path):
    write_tree(tmp_path, {"0.monitor.csv": monitor((1, 10, 1)), **events(1, [0])})
    follower = rt.follow(tmp_path, having="eval/score")
    assert follower.update() == 0
    append(tmp_path / "events.out.tfevents.1.host", scalars(5, {"eval/score": 7}, 9.0))
    assert (follower.update(), follower.mean("eval/score")) == (1, 7)


def test_the_console_is_the_log_only_where_there_is_no_other_run(tmp_path):
    files = {"a/train.log": CONSOLE, "b/train.log": CONSOLE, "b/history.csv": TABLE, "b/logs/job.out": CONSOLE}
    listing = rt.list_runs(write_tree(tmp_path, {**files, "slurm-1.out": CONSOLE})).drop_nulls("format")
    assert listing["run", "format", "consoles"].rows() == [
        ("a", "text", []),
        ("b", "csv", ["b/train.log", "b/logs/job.out"]),
    ]


def test_a_console_that_names_a_run_is_that_runs(tmp_path):
    files = {"out/a/history.csv": TABLE, "jobs/1.out": "Saving to /scratch/out/a\n" + CONSOLE, "jobs/2.out": CONSOLE}
    listing = rt.list_runs(write_tree(tmp_path, files)).drop_nulls("format")
    assert listing["run", "consoles"].rows() == [("jobs/2.out", []), ("out/a", ["jobs/1.out"])]


def test_a_wide_log_is_found(tmp_path):
    norms = {f"layers.{layer}.norm": 0.1234567890123456 for layer in range(2000)}
    write(tmp_path / "train_log.jsonl", json_lines(*({"step": step, "loss": 0.5, **norms} for step in range(3))))
    assert runs(tmp_path) == ["."]


@pytest.mark.parametrize("content", ["epoch,loss,durée\n1,2,3\n2,1,3\n".encode("cp1252"), TABLE.replace("\n", "\r")])
def test_a_history_that_cannot_be_decoded_is_a_warning(content, tmp_path):
    with warns("history.csv"):
        rt.read_sweep(write_tree(tmp_path, {"a/history.csv": TABLE, "b/history.csv": content}))


def test_a_run_whose_file_is_being_saved_stays_in_a_followed_sweep(tmp_path):
    history = json.dumps({"epoch": [1, 2], "loss": [0.5, 0.25]})
    sweep = rt.follow_sweep(write_tree(tmp_path, {"a/history.json": history, "b/history.json": history}))
    write(tmp_path / "b/history.json", "", age=0)
    sweep.update()
    assert sweep.frame()["run"].to_list() == ["a", "b"]
