import inspect
import pickle
import pydoc
import subprocess
import sys

import pytest

import runtail as rt
from doc_examples import run_docstring
from public_api import PLAIN_MODULES, faults_of_docstring, needs_a_bucket, public_items, with_examples
from runtail._options import Options, lists_options

ITEMS = public_items(PLAIN_MODULES)


@pytest.mark.parametrize("name", [name for name in with_examples(ITEMS) if not needs_a_bucket(ITEMS[name])])
def test_examples_run(name, tmp_path, monkeypatch):
    run_docstring(name, ITEMS[name], tmp_path, monkeypatch)


@pytest.mark.parametrize("name", ITEMS)
def test_every_public_name_is_described(name):
    assert faults_of_docstring(name, ITEMS[name]) == []


def test_the_check_finds_what_a_docstring_lacks():
    def halve(number: int) -> float:
        """Halves.

        Args:
            n: A number.
        """

    expected = ["no example", "Args lacks number", "Args has the unknown n", "no Returns", "no Raises"]
    assert faults_of_docstring("halve", halve) == expected


def test_a_follower_calls_the_core_directly_on_every_step(tmp_path):
    follower = pickle.loads(pickle.dumps(rt.follow(tmp_path)))
    assert inspect.isbuiltin(follower.update)
    assert inspect.isbuiltin(follower.mean)


def test_help_names_every_option():
    text = pydoc.plain(pydoc.render_doc(rt.read))
    assert [option for option in Options.__annotations__ if f" {option}: " not in text] == []


def test_an_option_with_an_entry_of_its_own_keeps_it():
    @lists_options
    def reader(**options):
        """Reads.

        Args:
            columns: What to show.
            **options: The rest, over
                two lines.

        Returns:
            log: Not an argument.
        """

    assert reader.__doc__.count("\n    columns:") == 1
    assert "columns: What to show.\n    **options: The rest, over\n        two lines.\n    having: " in reader.__doc__
    assert reader.__doc__.count("\n    log:") == 2


def test_the_package_imports_without_docstrings():
    subprocess.run([sys.executable, "-B", "-OO", "-c", "import runtail; assert not runtail.read.__doc__"], check=True)
