import pytest

from doc_examples import run_docstring
from public_api import (
    INTEGRATION_MODULES,
    PLAIN_MODULES,
    faults_of_docstring,
    needs_a_bucket,
    public_items,
    with_examples,
)

ITEMS = public_items(PLAIN_MODULES + INTEGRATION_MODULES)
OWN = public_items(INTEGRATION_MODULES)


@pytest.mark.parametrize("name", [name for name in with_examples(ITEMS) if name in OWN or needs_a_bucket(ITEMS[name])])
def test_examples_run(name, request, tmp_path, monkeypatch):
    if name.startswith("runtail.ray."):
        request.getfixturevalue("ray_cluster")
    if needs_a_bucket(ITEMS[name]):
        request.getfixturevalue("s3_environment")
    run_docstring(name, ITEMS[name], tmp_path, monkeypatch)


@pytest.mark.parametrize("name", OWN)
def test_every_public_name_is_described(name):
    assert faults_of_docstring(name, OWN[name]) == []
