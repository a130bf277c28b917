"""A last line without a line end, whose last number may be half written."""

import gzip

import pytest

import runtail as rt
from reading import AN_HOUR, warns, whatever_it_warns, write

ROWS = "step,reward\n" + "".join(f"{step},{step + 0.25}\n" for step in range(1000, 1020))
PRINTED = "".join(f"step={step} reward={step + 0.25}\nsaving a checkpoint\n" for step in range(1000, 1020))
LOGS = [("metrics.csv", ROWS + "1020,"), ("train.log", PRINTED + "step=1020 reward=")]


@pytest.mark.parametrize(("name", "start"), LOGS)
@pytest.mark.parametrize("stump", ["1020.", "1e-", "2.5e", "-", "tensor(1020.2"])
def test_a_stump_is_left_out_however_old(tmp_path, name, start, stump):
    log = write(tmp_path / name, start + stump)
    for read in (rt.read, lambda log: rt.tail(log, 1)):
        with warns("may be cut", "left out"):
            assert read(log).row(-1) == (1019, 1019.25)


@pytest.mark.parametrize(("name", "start"), LOGS)
def test_a_short_number_is_left_out_only_while_the_file_is_live(tmp_path, name, start):
    with warns("shorter than those above it"):
        assert rt.tail(write(tmp_path / name, start + "10", age=1), 1).row(0) == (1019, 1019.25)
    assert rt.tail(write(tmp_path / name, start + "10", age=AN_HOUR), 1).row(0) == (1020, 10)


@pytest.mark.parametrize(("name", "start"), LOGS)
@pytest.mark.parametrize("age", [1, AN_HOUR])
def test_a_whole_number_counts_without_a_word(tmp_path, name, start, age):
    assert rt.tail(write(tmp_path / name, start + "1020.25", age), 1).row(0) == (1020, 1020.25)


@pytest.mark.parametrize(("name", "start"), LOGS)
def test_a_file_that_ends_where_a_buffer_does(tmp_path, name, start):
    text = start + "1020.2"
    with warns("buffer"):
        assert rt.read(write(tmp_path / name, "\n" * (4096 - len(text)) + text)).row(-1) == (1019, 1019.25)


def test_a_closing_quote_or_a_carriage_return_proves_the_cell_whole(tmp_path):
    for end in ('"10"', "10\r"):
        assert rt.read(write(tmp_path / "metrics.csv", ROWS + "1020," + end, age=1)).row(-1) == (1020, 10)


@pytest.mark.parametrize("note", ["saved at step 2.", "diverged :(", "grade: +"])
def test_a_note_in_the_last_cell_is_no_stump(tmp_path, note):
    assert rt.read(write(tmp_path / "metrics.csv", f"step,loss,note\n1,0.5,ok\n2,0.4,{note}")).row(-1) == (2, 0.4, note)


def test_an_empty_cell_of_a_sparse_column_counts(tmp_path):
    log = write(tmp_path / "metrics.csv", "step,val\n" + "1,\n2,0.5\n" * 10 + "3,", age=1)
    assert rt.read(log).row(-1) == (3, None)


def test_a_compressed_file_that_is_cut_gives_only_whole_numbers(tmp_path):
    packed = gzip.compress(ROWS.encode(), compresslevel=0)
    with whatever_it_warns():
        for size in range(80, len(packed)):
            rows = rt.read(write(tmp_path / "metrics.csv.gz", packed[:size])).rows()
            assert all(reward == step + 0.25 for step, reward in rows)


@pytest.mark.parametrize(("name", "row"), [("metrics.csv", "1,{}"), ("train.log", "{{'step': 1, 'loss': {}")])
def test_a_stump_wins_no_ranking(tmp_path, name, row):
    head, end = ("step,loss\n", "\n") if name.endswith("csv") else ("", "}\n")
    write(tmp_path / "good" / name, head + row.format(0.1) + end)
    write(tmp_path / "bad" / name, head + row.format(0.95) + end + row.format("0."), age=1)
    with warns("may be cut"):
        assert rt.rank(tmp_path, "loss", mode="min", log=name).rows() == [("good", 0.1), ("bad", 0.95)]
