import re
from collections import Counter
from pathlib import Path

import pytest

import distgw as dg

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(snippets, PAGES)], ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for snippet in snippets(page):
        exec(compile(snippet, page.name, "exec"), names)
    assert names.keys() - {"__builtins__"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_loads_and_is_in_the_api_page():
    page = (ROOT / "docs/api.md").read_text()
    names = [name for name in dg.__all__ if not name.startswith("_")]
    assert [name for name in names if f"`{name}" not in page or not getattr(dg, name).__doc__] == []


def test_no_class_name_means_two_things():
    sources = "".join(path.read_text() for path in ROOT.glob("distgw/**/*.py"))
    counts = Counter(re.findall(r"^class ([A-Z]\w*)", sources, re.MULTILINE))
    assert [name for name, count in counts.items() if count > 1] == []
