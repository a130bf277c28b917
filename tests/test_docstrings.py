import pydoc
import subprocess
import sys

import pytest

import runtail as rt
from doc_examples import run_docstring
from public_api import PLAIN_MODULES, needs_a_bucket, public_items, with_examples
from runtail._options import Options, lists_options

ITEMS = public_items(PLAIN_MODULES)


@pytest.mark.parametrize("name", [name for name in with_examples(ITEMS) if not needs_a_bucket(ITEMS[name])])
def test_examples_run(name, tmp_path, monkeypatch):
    run_docstring(name, ITEMS[name], tmp_path, monkeypatch)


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
