"""What `status` makes of a run's budget, its pace and the end of its console."""

import json
import shutil
import time
from datetime import datetime, timedelta

import pytest

import runtail as rt
from opened import bytes_read, counts_bytes
from places import DATA
from reading import assert_has, json_lines, write, write_tree
from sweeps import set_age

HOUR = 3600
SLURM = DATA / "trainer-on-slurm"
ROWS = "".join(f"step {step} loss {1 / step:.4f}\n" for step in range(1, 6))
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 8, in <module>\n    main()\n'
SLURM_SAYS = "slurmstepd: error: *** JOB 7 ON node01 CANCELLED AT 2026-12-31T21:47:32{} ***\n"


def bar(count):
    return f"\r {count}%|#| {count}/100 [00:24<00:18,  6.91it/s]"


def verdict(root, **options):
    return rt.status(root, **options).row(0, named=True)


def timed_run(folder, steps, seconds, age, **parameters):
    rows = ({"step": step, "loss": 0.5, "timestamp": 1e9 + step * seconds} for step in steps)
    write_tree(folder, {"config.json": json.dumps(parameters), "metrics.jsonl": json_lines(*rows)})
    set_age(folder, age)
    return folder


def test_trainings_on_slurm():
    states = rt.status(SLURM)
    truth = json.loads((SLURM / "truth.json").read_text())
    runs = [truth[run.removeprefix("outputs/")] for run in states["run"]]
    assert states["status"].to_list() == ["finished" if run["end"] == "finished" else "failed" for run in runs]
    assert states["attempts"].to_list() == [len(run["attempts"]) for run in runs]
    assert_has(states, {"step": [300, 130, 300, 280, 300, 300], "progress": [1.0, 130 / 300, 1.0, 280 / 300, 1.0, 1.0]})
    assert states["evidence"][1].startswith("slurm-106.out: torch.OutOfMemoryError: CUDA out of memory")
    assert states["evidence"][3].startswith("slurm-104.out: slurmstepd: error: *** JOB 104")


def test_a_trainer_without_its_console_goes_by_the_pace_of_its_events(tmp_path):
    run = shutil.copytree(SLURM / "outputs/lr1e-1_seed1", tmp_path / "run")
    set_age(run, 0)
    assert (verdict(run)["status"], 10 < verdict(run)["eta"] < 40) == ("running", True)
    set_age(run, HOUR)
    assert (verdict(run)["status"], verdict(run)["eta"]) == ("stalled", None)


@pytest.mark.parametrize(
    ("ending", "quoted"),
    [
        (TRACEBACK + "KeyError: 'label'\n", "KeyError: 'label'"),
        (TRACEBACK + "KeyboardInterrupt\n" + bar(5) + "\n", "KeyboardInterrupt"),
        (TRACEBACK + "ValueError: loss=0.5\nwandb: Run summary:\nwandb: loss 0.5\n", "ValueError: loss=0.5"),
        (bar(5) + SLURM_SAYS.format(" DUE TO TIME LIMIT"), "DUE TO TIME LIMIT ***"),
        (SLURM_SAYS.format(""), "21:47:32 ***"),
        (SLURM_SAYS.format("") + bar(6) + bar(7), "21:47:32 ***"),
        (TRACEBACK + "FloatingPointError: NaN\nloss_dict = {'loss_cls': 0.5}\n", "FloatingPointError: NaN"),
        (SLURM_SAYS.format(" DUE TO PREEMPTION") + TRACEBACK + "SignalException: 15\n", "PREEMPTION ***"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n", "StepId=7.batch."),
        ("/var/spool/job7/slurm_script: line 9:  4242 Killed    python train.py\n", "python train.py"),
        ("[rank1]:[E] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\n", "(SeqNum=9)"),
        (
            "".join(f"[rank3]: {line}\n" for line in [*TRACEBACK.splitlines(), "IndexError: 9"])
            + f"{TRACEBACK}torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n"
            + "  rank      : 3 (local_rank: 3)\n  exitcode  : 1 (pid: 77)\n"
            + "srun: error: node01: task 0: Exited with exit code 1\n",
            "IndexError: 9",
        ),
    ],
)
def test_a_death_is_quoted_with_its_file(tmp_path, ending, quoted):
    found = verdict(write_tree(tmp_path, {"slurm-7.out": ROWS + ending}))
    assert (found["status"], found["step"]) == ("failed", 5)
    assert found["evidence"].startswith("slurm-7.out: ")
    assert found["evidence"].endswith(quoted)


@pytest.mark.parametrize(
    "ending",
    [
        TRACEBACK + "OSError: no checkpoint\nstep 6 loss 0.1\n",
        TRACEBACK + "OSError: no checkpoint\n" + bar(6) + bar(7),
        TRACEBACK + "OSError: no upload\nTraining complete.\n",
        "Exception ignored in: <function Loader.__del__>\n" + TRACEBACK + "AssertionError: no child\n",
        "ERROR:root:could not save\n" + TRACEBACK + "OSError: disk full\n",
        "WARNING: CUDA out of memory (OutOfMemoryError), skipping the batch\n",
        SLURM_SAYS.format(" DUE TO PREEMPTION") + "step 6 loss 0.1\n",
        SLURM_SAYS.format(" DUE TO PREEMPTION") + "Loading a shard\n" * 100,
        TRACEBACK.replace("<module>", "_run_finalizers") + "OSError: Device or resource busy\n",
    ],
)
def test_what_was_survived_is_no_death(tmp_path, ending):
    write(tmp_path / "slurm-7.out", ROWS + ending, age=0)
    assert verdict(tmp_path)["status"] == "running"


def test_a_logged_exception_is_a_death_once_nothing_has_followed_for_long(tmp_path):
    write(tmp_path / "train.log", ROWS + "ERROR:root:giving up\n" + TRACEBACK + "OSError: disk full\n")
    set_age(tmp_path, HOUR)
    assert verdict(tmp_path)["evidence"] == "train.log: OSError: disk full"


def test_only_the_last_attempt_can_have_died(tmp_path):
    timed_run(tmp_path, range(5), 1, 0)
    for name, text in {"slurm-10.out": "Loading\n", "slurm-9.out": SLURM_SAYS.format(""), "a_20270101.log": ""}.items():
        write(tmp_path / name, text, age=0)
    assert verdict(tmp_path)["status"] == "running"
    write(tmp_path / "slurm-10.err", TRACEBACK + "MemoryError\n", age=0)
    assert verdict(tmp_path)["evidence"] == "slurm-10.err: MemoryError"
    set_age(tmp_path / "slurm-10.err", HOUR)
    assert verdict(tmp_path)["status"] == "running"


@counts_bytes
def test_only_the_ends_of_a_console_are_read(tmp_path):
    timed_run(tmp_path, range(5), 1, 0)
    write(tmp_path / "slurm-1.out", "Loading\n" * 2_000_000 + TRACEBACK + "MemoryError\n", age=0)
    assert verdict(tmp_path)["status"] == "failed"
    before = bytes_read()
    rt.status(tmp_path)
    assert bytes_read() - before < 2 << 20


@pytest.mark.parametrize(
    ("steps", "seconds", "age", "expected"),
    [
        (range(10, 401, 10), 2, 0, ("running", 0.4, 1200)),
        (range(10, 401, 10), 2, HOUR, ("stalled", 0.4, None)),
        (range(10, 401, 10), 60, HOUR, ("running", 0.4, 35_400)),
        (range(10, 991, 10), 2, HOUR, ("stalled", 0.99, None)),
        (range(10, 1001, 10), 2, 0, ("finished", 1, None)),
        (range(1000), 2, 0, ("finished", 1, None)),
        (range(0, 1000, 10), 2, 0, ("running", 0.991, 18)),
        (range(0, 1000, 10), 2, HOUR, ("finished", 1, None)),
        (range(10, 9001, 10), 2, HOUR, ("unknown", None, None)),
    ],
)
def test_a_budget_of_steps(tmp_path, steps, seconds, age, expected):
    found = verdict(timed_run(tmp_path, steps, seconds, age, trainer={"max_steps": 1000}, env={"max_steps": 9000}))
    assert (found["status"], found["progress"]) == expected[:2]
    assert found["eta"] == (expected[2] and pytest.approx(expected[2], abs=10))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("batches", "rows", "expected"),
    [(1, 4, ("finished", 1)), (1, 3, ("stalled", 0.75)), (10, 40, ("finished", 1)), (10, 35, ("stalled", 0.875))],
)
def test_a_budget_of_epochs(tmp_path, first, batches, rows, expected):
    table = "epoch,loss\n" + "".join(f"{first + row // batches},0.5\n" for row in range(rows))
    write_tree(tmp_path, {"hparams.yaml": "max_steps: -1\nmax_epochs: 4\n", "metrics.csv": table})
    set_age(tmp_path, HOUR)
    assert rt.status(tmp_path)["status", "progress"].row(0) == expected


def test_the_length_of_an_episode_is_no_budget(tmp_path):
    rows = json_lines(*({"episode": episode, "step": 100 * episode, "reward": 1.5} for episode in (1, 2)))
    write_tree(tmp_path, {"config.json": '{"max_steps": 200, "num_episodes": 8}', "metrics.jsonl": rows})
    assert rt.status(tmp_path)["status", "progress"].row(0) == ("stalled", 0.25)


def test_without_times_the_pace_is_that_since_the_parameters_were_saved(tmp_path):
    write_tree(tmp_path, {"hparams.yaml": "epochs: 10\n", "metrics.csv": "epoch,loss\n1,0.5\n2,0.4\n"})
    set_age(tmp_path / "hparams.yaml", 5 * HOUR)
    set_age(tmp_path / "metrics.csv", HOUR)
    assert rt.status(tmp_path)["status", "eta"].row(0) == ("running", pytest.approx(15 * HOUR, abs=60))


@pytest.mark.parametrize(("minutes", "expected"), [(20, "running"), (3000, "stalled")])
def test_a_dead_trial_in_a_live_study(tmp_path, minutes, expected):
    def ago(minutes):
        return (datetime.fromtimestamp(time.time()) - timedelta(minutes=minutes)).isoformat()

    changes = [
        {"op_code": 0, "study_name": "search", "directions": [1]},
        {"op_code": 4, "study_id": 0, "datetime_start": ago(minutes)},
        {"op_code": 4, "study_id": 0, "datetime_start": ago(5)},
        {"op_code": 6, "trial_id": 1, "state": 1, "values": [1.0], "datetime_complete": ago(0)},
    ]
    write(tmp_path / "journal.log", json_lines(*({"op_code": 0, "worker_id": "w"} | own for own in changes)), age=0)
    assert rt.status(tmp_path)["status"].to_list() == [expected, "finished"]


@pytest.mark.parametrize(
    ("parameters", "table"),
    [
        ("epochs: 1", "epoch,loss\n1,0.5\n1,0.4\n"),
        ("epochs: 2", "epoch,loss\n1,0.5\n1,0.4\n2,0.3\n"),
        ("epochs: 2", "epoch,loss\n1,0.5\n2,0.4\n1,0.5\n2,0.4\n"),
        ("max_steps: 900", "step,reward,done\n1,0.5,False\n2,0.4,True\n"),
    ],
)
def test_a_live_run_that_only_seems_to_have_ended(tmp_path, parameters, table):
    write_tree(tmp_path, {"hparams.yaml": parameters, "metrics.csv": table})
    set_age(tmp_path, 0)
    assert verdict(tmp_path)["status"] == "running"


def test_the_console_of_a_lightning_job_is_found_by_its_number(tmp_path):
    for job, ending in [
        (41, TRACEBACK + "MemoryError\n"),
        (42, "Monitored metric did not improve. Signaling Trainer to stop.\n"),
    ]:
        files = {"hparams.yaml": "max_epochs: 9", "metrics.csv": "epoch,loss\n0,0.5\n1,0.4\n"}
        write_tree(tmp_path / f"lightning_logs/version_{job}", files)
        write(tmp_path / f"slurm-{job}.out", ending)
    assert rt.status(tmp_path)["status"].to_list() == ["failed", "finished"]


def test_a_column_of_elapsed_time_gives_the_pace(tmp_path):
    write(
        tmp_path / "results.csv", "epoch,time,loss\n" + "".join(f"{n},{1800 * n},0.5\n" for n in range(1, 6)), age=1200
    )
    write(tmp_path / "args.yaml", "epochs: 10")
    assert rt.status(tmp_path)["status", "eta"].row(0) == ("running", pytest.approx(7800, abs=10))


def test_a_trainers_state_has_its_budget(tmp_path):
    state = {"global_step": 20, "log_history": [{"loss": 0.5, "step": step} for step in (10, 20)], "max_steps": 80}
    write(tmp_path / "checkpoint-20/trainer_state.json", json.dumps(state, indent=2))
    assert verdict(tmp_path)["progress"] == 0.25
