"""MkDocs hooks that add the README and the API reference to docs/, and put every page in the navigation."""

import pkgutil
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
SUBMODULES = [found.name for found in pkgutil.iter_modules([ROOT / "python" / "runtail"]) if found.name[0] != "_"]
MODULES = ["runtail", *(f"runtail.{name}" for name in SUBMODULES)]

REFERENCE = """\
# {module}

The examples run in a clone, after `import numpy as np`, `import polars as pl` and `import runtail as rt`.

::: {module}
"""


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Orders the manual as the README's table does. A page that the table does not name comes last."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"\]\(docs/([^)#]+\.md)", readme.partition("## Manual")[2])
    manual = list(dict.fromkeys([*listed, *(page.src_uri for page in files.documentation_pages())]))
    reference = {module: f"reference/{module}.md" for module in MODULES}
    config.nav = [{"Home": "index.md"}, {"Manual": manual}, {"API reference": list(reference.values())}]

    # The README's links start one folder above those of the other pages.
    home = re.sub(r"\]\((?!\w+:|#)", "](../", readme).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    for module, path in reference.items():
        files.append(File.generated(config, path, content=REFERENCE.format(module=module)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """The site holds no other file of the repository, so a link that leaves docs/ becomes its text."""
    return re.sub(r"\[([^\]]+)\]\(\.\./[^)]*\)", r"\1", markdown)
