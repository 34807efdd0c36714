"""The report page."""

import base64
from html.parser import HTMLParser

import pytest

import distgw as dg
from distgw.core.errors import InputError

LABEL = "<script>alert(1)</script>"
JOB = """
out = "<b>results"
[graphs.named]
source = "<i>edges.csv"
[graphs.absent]
source = "<u>.csv"
[steps.effective_resistance]
method = "solve"
[steps.read_node_table]
location = "values.csv"
"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "<i>edges.csv").write_text(f"source,target\n{LABEL},é\né,c\nc,{LABEL}\n", "utf-8")
    (folder / "values.csv").write_text(f"node,$\\oops$\n{LABEL},1\né,2\nc,3\n", "utf-8")
    (folder / "job.toml").write_text(JOB)
    with pytest.raises(dg.DistgwError, match="absent/graph"):
        dg.jobs.run(folder / "job.toml")
    return folder / "job.toml"


def test_the_page_stands_alone_and_labels_stay_text(job, tmp_path):
    dg.jobs.report(job, tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text("utf-8"))
    assert not page.tags & {"script", "u", "link"}
    assert {LABEL, "é", "0.6667", '"solve"', "Timings"} <= set(page.texts)
    for text in ("<b>results", "<i>edges.csv", "No file matches"):
        assert any(text in each for each in page.texts)
    assert page.links
    for link in page.links:
        assert base64.b64decode(link.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"


def test_a_file_is_replaced_only_on_request(job, tmp_path):
    (tmp_path / "page.html").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        dg.jobs.report(job, tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text() == "mine"
    dg.jobs.report(job, tmp_path / "page.html", overwrite=True)
    assert "Timings" in (tmp_path / "page.html").read_text("utf-8")
