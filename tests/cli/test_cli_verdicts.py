"""`compare`, `diff`, `plot`, `rank --over`, and tables for a paper."""

import io
import json
import math
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import polars as pl
import pytest
from markdown_it import MarkdownIt
from polars.testing import assert_frame_equal

import runtail as rt
from commands import exit_status, failure
from places import LOGS
from reading import monitor, write_tree
from runtail._analysis.cells import with_ends, with_margins
from runtail._analysis.text import printable
from runtail._cli._markup import latex
from sweeps import CLEANRL, GRIDWORLDS, MARKUP, write_marked_up, write_run, write_values
from terminal import terminal

COMPARE = ["compare", GRIDWORLDS, "return", "--by", "algo", "--task", "env", "--scope", 5]


class Page(HTMLParser):
    """Markdown as GitHub would render it."""

    def __init__(self, markdown):
        super().__init__()
        self.rows, self.tags = [], set()
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown).replace("\n", ""))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("th", "td"):
            self.rows[-1].append("")

    def handle_data(self, data):
        if self.lasttag in ("th", "td"):
            self.rows[-1][-1] += data


def csv_of(text):
    return pl.read_csv(io.StringIO(text))


@pytest.mark.parametrize(
    ("row", "margin", "ends"),
    [
        ((49.38, 43.84, 54.92), "49.4 ± 5.5", "49.4 [43.8, 54.9]"),
        ((12345.6, 12000.1, 12691.1), "12346 ± 346", "12346 [12000, 12691]"),
        ((-0.001, -0.501, 0.499), "0.00 ± 0.50", "0.00 [-0.50, 0.50]"),
        ((2e-9, 1e-9, 3e-9), "2e-09 ± 1e-09", "2e-09 [1e-09, 3e-09]"),
        ((1.5, 1.5, 1.5), "1.5 ± 0", "1.5 [1.5, 1.5]"),
        ((1.23456, None, None), "1.235", "1.235"),
        ((None, None, None), "", ""),
    ],
)
def test_a_cell_has_the_digits_that_its_interval_supports(row, margin, ends):
    frame = pl.DataFrame([row], dict.fromkeys(["x", "low", "high"], pl.Float64), orient="row")
    assert (with_margins(frame, "x")[0], with_ends(frame, "x")[0]) == (margin, ends)


def test_settings_have_their_interval_in_one_cell_for_people_and_exactly_for_programs(runtail):
    command = ["rank", GRIDWORLDS, "return", "--max", "--over", "seed", "--top", 1]
    assert Page(runtail(*command, "--to", "markdown")).rows == [
        ["score", "n", "algo", "env"],
        ["1.3 ± 1.5", "5", "q-learning", "Taxi-v4"],
    ]
    assert r"$1.3 \pm 1.5$ & $5$ & q-learning & Taxi-v4 \\" in runtail(*command, "--to", "latex")
    assert runtail(*command).split()[:6] == ["score", "low", "high", "n", "algo", "env"]
    best = rt.rank(GRIDWORLDS, "return", mode="max", over="seed").row(0, named=True)
    assert json.loads(runtail(*command, "--to", "jsonl")) == best


@pytest.mark.parametrize("command", [["tail", LOGS / "sb3-resumed"], ["sweep", GRIDWORLDS], ["status", GRIDWORLDS]])
def test_every_table_can_be_markdown_and_latex(runtail, tmp_path, command):
    lines = runtail(*command, "--to", "csv").count("\n")
    for ending in ("md", "tex"):
        runtail(*command, "-o", tmp_path / f"out.{ending}")
    assert len(Page((tmp_path / "out.md").read_text("utf-8")).rows) == lines
    assert (tmp_path / "out.tex").read_text("utf-8").count("\\\\\n") == lines


def test_text_stays_text_in_markdown(runtail, tmp_path):
    texts = [MARKUP, "a|b", "a\\|b\\", "*a* _b_ __c__ d_e ~~f~~", "`g` [h](i) ![j](k) &amp;", "<https://l> m\nn", "$o$"]
    run = write_run(tmp_path, "run", [{MARKUP: text} for text in texts])
    shown = runtail("tail", run, "--to", "markdown")
    page = Page(shown)
    assert page.rows == [[printable(text)] for text in [MARKUP, *texts]]
    assert (page.tags, "$" in shown, "d_e" in shown) == ({"table", "thead", "tbody", "tr", "th", "td"}, False, True)


def test_text_stays_text_in_latex():
    frame = pl.DataFrame({"a_b": ["\\input{x} 5% #1 a&b $c$ ^^5c~", "[1]", "*<--|>"], "x": [-1.5e-7, math.nan, None]})
    assert [re.sub(" +", " ", line) for line in latex(frame)] == [
        *[r"\begin{tabular}{lr}", r"\toprule", r"a\_b & x \\", r"\midrule"],
        r"\textbackslash{}input\{x\} 5\% \#1 a\&b \$c\$ \textasciicircum{}\textasciicircum{}5c\textasciitilde{} & "
        r"$-1.5\times10^{-7}$ \\",
        r"{[}1] & NaN \\",
        r"{*}\textless{}-{}-\textbar{}\textgreater{} & \\",
        *[r"\bottomrule", r"\end{tabular}"],
    ]


def test_following_gives_one_markdown_table(tmp_path):
    log = write_values(tmp_path, a=[10]) / "a" / "result.json"
    with terminal("tail", log, "-f", "--interval", 0.02, "--to", "markdown") as session:
        shown = session.read_until("10 |\r\n")
        with log.open("a") as file:
            file.write('{"step": 1, "m": 20}\n')
        shown += session.read_until("20 |\r\n")
    assert Page(shown).rows == [["step", "m"], ["0", "10"], ["1", "20"]]


def test_compare_gives_what_the_statistics_do(runtail):
    scores = rt.rank(GRIDWORLDS, "return", mode="max", scope=5)
    rows = csv_of(runtail(*COMPARE, "--no-normalize", "--baseline", "sarsa", "--to", "csv"))
    for how in ("iqm", "mean", "median"):
        expected = rt.stats.aggregate(scores, "algo", task="env", how=how)
        assert_frame_equal(rows.filter(statistic=how).drop("statistic"), expected, check_row_order=False)
    chances = rt.stats.improvement(scores, "algo", task="env", baseline="sarsa")
    assert rows.filter(statistic="improvement").drop("statistic", "n").rows() == chances.rows()
    for table, function in (
        ("profile", lambda: rt.stats.profile(scores, "algo", task="env")),
        ("importance", lambda: rt.stats.importance(scores, task="env")),
    ):
        assert_frame_equal(csv_of(runtail(*COMPARE, "--no-normalize", "--table", table, "--to", "csv")), function())


def two_tasks(root):
    scores = {("a", "x"): [10, 20], ("b", "x"): [30, 50, 50], ("a", "y"): [1, 1], ("b", "y"): [1, 1]}
    for (algo, env), losses in scores.items():
        for seed, loss in enumerate(losses):
            write_run(root, f"{algo}{env}{seed}", [{"loss": loss}], {"algo": algo, "env": env, "seed": seed})
    return ["compare", root, "loss", "--by", "algo", "--task", "env"]


def test_compare_puts_tasks_on_one_scale_on_which_higher_is_better(runtail, tmp_path):
    command = two_tasks(tmp_path / "sweep")
    (bounds := tmp_path / "bounds.csv").write_text("env,low,high\nx,100,0\ny,2,0\nunused,0,1\n")

    def means(*flags):
        rows = csv_of(runtail(*command, *flags, "--to", "csv")).filter(statistic="mean")
        return rows["config/algo"].to_list(), rows["estimate"].to_list()

    assert means("--no-normalize") == (["a", "b"], pytest.approx([8, (130 / 3 + 1) / 2]))
    assert means() == (["a", "b"], pytest.approx([(7 / 8 + 1) / 2, (1 / 6 + 1) / 2]))
    assert means("--bounds", bounds) == (["a", "b"], pytest.approx([(0.85 + 0.5) / 2, (17 / 30 + 0.5) / 2]))
    assert "optimality gap" in runtail(*command)


def test_compare_finds_its_groups_and_tasks_and_says_what_it_chose(runtail, capsys):
    explicit = runtail(*COMPARE, "--normalize")
    assert exit_status("compare", GRIDWORLDS, "return", "--scope", 5) == 0
    out, notes = capsys.readouterr()
    assert out == explicit
    assert all(part in notes for part in ("compared by 'algo'", "tasks by 'env'", "--no-normalize"))
    assert "warning" not in notes


def test_compare_gives_percentile_intervals_on_request(runtail):
    scores = rt.rank(GRIDWORLDS, "return", mode="max", scope=5)
    rows = csv_of(runtail(*COMPARE, "--no-normalize", "--method", "percentile", "--to", "csv"))
    expected = rt.stats.aggregate(scores, "algo", task="env", method="percentile")
    assert_frame_equal(rows.filter(statistic="iqm").drop("statistic"), expected)


def test_compare_counts_diverged_runs_against_their_group(runtail, tmp_path):
    for algo, losses in {"risky": [1, math.nan, math.nan], "safe": [2, 3, 4], "weak": [8, 9, 10]}.items():
        for seed, loss in enumerate(losses):
            write_run(tmp_path, f"{algo}{seed}", [{"loss": loss}], {"algo": algo, "seed": seed})
    expected = [("safe", 3, 0), ("risky", 7, 2), ("weak", 9, 0)]
    summary = csv_of(runtail("compare", tmp_path, "loss", "--to", "csv")).filter(statistic="mean")
    assert summary["config/algo", "estimate", "diverged"].rows() == expected
    tasks = csv_of(runtail("compare", tmp_path, "loss", "--table", "tasks", "--to", "csv")).sort("score")
    assert tasks["config/algo", "score", "diverged"].rows() == expected


def test_uneven_seed_counts_are_shown_in_each_cell(runtail, tmp_path):
    assert Page(runtail(*two_tasks(tmp_path), "--table", "tasks", "--to", "markdown")).rows == [
        ["env", "a", "b"],
        ["x", "15 ± 64 (2)", "43 ± 29 (3)"],
        ["y", "1 ± 0 (2)", "1 ± 0 (2)"],
    ]


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ("task,low,high\n", "no column 'env'"),
        ("env,low,high\nx,0,1\n", "for env=y"),
        ("env,low,high\nx,0,1\ny,2,2\n", "for env=y"),
        ("env,low,high\nx,0,1\nx,0,2\n", "several rows"),
    ],
)
def test_bounds_that_do_not_fit_are_refused(capsys, tmp_path, bounds, message):
    (tmp_path / "bounds.csv").write_text(bounds)
    assert message in failure(capsys, *two_tasks(tmp_path / "sweep"), "--bounds", tmp_path / "bounds.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", GRIDWORLDS, "return", "--by", "env"], "runs that differ in 'algo' count as seeds"),
        (["plot", GRIDWORLDS, "return", "--by", "algo"], "'env' count as seeds of one group; --by or --facet"),
        (["rank", LOGS / "tune-asha", "reward", "--max", "--over", "seed"], "every run is a setting of its own"),
    ],
)
def test_a_verdict_that_may_mislead_comes_with_a_warning(capsys, arguments, message):
    assert exit_status(*arguments) == 0
    assert message in capsys.readouterr().err


def test_bands_over_nothing_but_seeds_need_no_warning(capsys):
    assert exit_status("plot", GRIDWORLDS, "return", "--by", "algo", "--facet", "env") == 0
    assert "warning" not in capsys.readouterr().err


def test_a_single_run_is_compared_with_nothing(runtail, tmp_path):
    write_run(tmp_path, "only", [{"reward": 3}], {"algo": "ppo"})
    shown = runtail("compare", tmp_path, "reward", "--by", "algo")
    assert ("of 1 run with" in shown, "beats" in shown, "variance" in shown) == (True, False, False)


def test_diff_shows_what_differs_and_nothing_else(runtail, tmp_path):
    def write(name, rare, loss, **parameters):
        rows = [{"rare": rare}, *[{"step": 1, "loss": loss, "kl": math.nan, "host": name}] * 300]
        return write_run(tmp_path, name, rows, {"same": [1], "f": f"<function f at 0x7f00000{name}>", **parameters})

    a, b = write("a", 1, 0.5, lr=0.1, batch=32), write("b", 2, 0.50000001, lr=0.2, batch=32.0, new="x")
    write_run(a, "eval", [{"loss": 99}])
    assert [line.split() for line in runtail("diff", a, b).splitlines()[1:]] == [
        *[["lr", "0.1", "0.2"], ["new", "x"]],
        *[["loss", "0.5", "0.50000001"], ["rare", "1", "2"]],
    ]
    assert runtail("diff", a, b, "-c", "config/*", "--to", "csv") == "name,a,b\nconfig/lr,0.1,0.2\nconfig/new,,x\n"
    assert runtail("diff", a / "result.json", a / "result.json", "--to", "jsonl") == ""


def test_diff_has_the_metrics_of_all_logs_once(runtail, tmp_path):
    for name, value in (("a", 1), ("b", 2)):
        progress = f"time/total_timesteps,train/value_loss,r\n8,{value},9\n"
        write_tree(tmp_path / name, {"monitor.csv": monitor((value, 5, 1.0)), "progress.csv": progress})
    shown = runtail("diff", tmp_path / "a", tmp_path / "b", "--to", "csv")
    assert shown == "name,a,b\nr,1.0,2.0\ntrain/value_loss,1,2\n"


def test_diff_takes_a_run_that_has_logged_nothing(runtail, tmp_path):
    a, b = write_run(tmp_path, "a", [{"m": 1}], {"lr": 1}), write_run(tmp_path, "b", [], {"lr": 2})
    assert runtail("diff", a, b, "--to", "csv") == "name,a,b\nconfig/lr,1,2\nm,1,\n"


@pytest.mark.parametrize(
    ("ending", "sign"), [("pdf", b"/FontFile2"), ("svg", b"Taxi-v4"), ("PNG", b"\x89PNG"), ("html", b"algo=sarsa")]
)
def test_plot_writes_the_format_that_the_name_asks_for(runtail, tmp_path, ending, sign):
    assert runtail("plot", GRIDWORLDS, "return", "--by", "algo", "--facet", "env", "-o", tmp_path / f"f.{ending}") == ""
    assert sign in (tmp_path / f"f.{ending}").read_bytes()


def test_a_plot_in_a_pipe_has_a_letter_for_each_line_where_its_values_are(runtail, tmp_path):
    write_values(tmp_path, down=[100, 50, 0], up=[0, 75, 100])
    title, _, top, *_, bottom, _, _, first, second = runtail("plot", tmp_path, "m").splitlines()
    assert (title, first, second) == ("m by step", "** down  ends at 0", "++ up    ends at 100")
    assert re.fullmatch(r"100┤\*+ +\++│", top)
    assert re.fullmatch(r"  0┤\++ +\*+│", bottom)


def test_very_many_runs_are_a_backdrop_where_their_values_are(runtail, tmp_path):
    named = {f"a{n}": [100, 100] for n in range(7)}
    write_values(tmp_path, **named, **{f"b{n}": [0, 0] for n in range(150)})
    _, _, top, *between, bottom, _, _ = runtail("plot", tmp_path, "m").splitlines()[:-8]
    assert "." not in top + "".join(between)
    assert re.fullmatch(r"  0┤\.+│", bottom)


@pytest.mark.parametrize("values", [[1], [2, 2], [-1.7e308, 1.7e308], [1, math.nan, math.inf], [*range(5000)]])
def test_any_numbers_can_be_plotted_in_a_terminal(runtail, tmp_path, values):
    lines = runtail("plot", write_values(tmp_path, a=values) / "a" / "result.json", "m").splitlines()
    assert re.search("[⠁-⣿]", "".join(lines))
    assert max(map(len, lines)) <= shutil.get_terminal_size().columns


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
@pytest.mark.parametrize("command", [["plot", "loss", "--facet", MARKUP], ["compare", "loss", "--by", MARKUP]])
def test_text_from_logs_cannot_steer_the_terminal(tmp_path, command):
    with terminal(command[0], write_marked_up(tmp_path), *command[1:], columns=200) as session:
        shown = re.sub(r"\x1b\[(0|38;5;\d+)m", "", session.read_all())
    assert r"\x1b[31m" in shown
    assert shown.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*COMPARE, "--baseline", "ppo"], "none of the groups: 'q-learning'"),
        (["compare", GRIDWORLDS, "return", "--by", "alg"], "no run has a parameter 'alg'; those that vary are 'algo'"),
        (["compare", LOGS / "sb3-seeds", "r", "--by", "seed"], "--names"),
        (["compare", GRIDWORLDS / "Taxi-v4" / "sarsa", "return"], "no parameter but tasks and seeds varies"),
        (["compare", LOGS / "tune-asha", "reward"], "every run is a setting of its own; --by chooses"),
        (["diff", GRIDWORLDS, GRIDWORLDS], "is not one run"),
        (["plot", GRIDWORLDS, "retrn"], "no run has logged 'retrn' or has it as a parameter; the nearest"),
        (["plot", GRIDWORLDS, "return", "--facet", "enf"], "'config/env'"),
        (["plot", GRIDWORLDS, "return", "-x", "epsode"], "'episode'"),
        (["plot", GRIDWORLDS, "return", "-o", "figure.gif"], ".pdf"),
        (["tail", LOGS / "sb3-resumed", "-f", "--to", "latex"], "needs an end"),
    ],
)
def test_an_error_is_one_line(capsys, arguments, message):
    assert message in failure(capsys, *arguments)


def test_only_drawing_needs_extras(tmp_path):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["matplotlib", "plotext", "plotly", "rich", "scipy"]))
        from runtail._cli import main
        plots = [["plot", sys.argv[1], "return", *flags] for flags in ([], ["-o", "a.pdf"], ["-o", "a.html"])]
        compare = ["compare", sys.argv[1], "return", "--by", "algo"]
        assert [main(command) for command in (compare, *plots)] == [0, 1, 1, 1]
    """
    result = subprocess.run([sys.executable, "-c", script, GRIDWORLDS], capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, re.findall(r"\[(\w+)\]", result.stderr)) == (0, ["terminal", "figures", "plot"])


def test_every_point_of_an_event_step_is_drawn_and_a_restored_iteration_gives_way(runtail, tmp_path):
    for name, clock, end in (("events", {"wall_time": 1.0}, 20), ("restored", {}, 30)):
        run = write_run(tmp_path, name, [{"step": step, **clock, "m": m} for step, m in [(0, 0), (1, 10), (1, 30)]])
        assert runtail("plot", run, "m").endswith(f"ends at {end}\n")


def test_a_cleanrl_study_goes_from_its_event_files_to_a_verdict(runtail):
    metric = "charts/episodic_return"
    assert rt.rank(CLEANRL, metric, mode="max", scope="mean")["config/exp_name"][0] == "pqn"
    settings = rt.rank(CLEANRL, metric, mode="max", scope="mean", over="seed").head(2)
    assert settings["config/exp_name"].to_list() == ["ppo", "pqn"]
    assert settings["score"].to_list() == pytest.approx([49.38, 42.22], abs=0.005)
    command = [
        "compare",
        CLEANRL,
        metric,
        "--by",
        "exp_name",
        "--task",
        "env_id",
        "--scope",
        "mean",
        "--table",
        "tasks",
    ]
    assert Page(runtail(*command, "--to", "markdown")).rows[-1] == ["CartPole-v1", "49.4 ± 5.5", "42 ± 43"]
    assert runtail("plot", CLEANRL, metric, "--by", "exp_name", "--facet", "env_id").count("n = 3") == 4


def test_a_misspelt_metric_gets_its_error_and_no_guess_at_a_direction(capsys):
    assert exit_status("compare", GRIDWORLDS, "retrn") == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "no run has logged 'retrn'" in message
