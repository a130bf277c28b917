import pytest

from doc_examples import INTEGRATION_PAGES, python_blocks, run_page
from places import ROOT

FIXTURES = {"cloud.md": ["s3_environment"], "ray.md": ["ray_cluster"]}


@pytest.mark.parametrize("name", sorted(INTEGRATION_PAGES))
def test_examples_run(name, request, tmp_path, monkeypatch):
    for fixture in FIXTURES.get(name, []):
        request.getfixturevalue(fixture)
    page = ROOT / "docs" / name
    assert python_blocks(page)
    run_page(page, tmp_path, monkeypatch)
