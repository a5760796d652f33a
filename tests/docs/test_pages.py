"""The README and docs: their Python runs, their commands exist and their links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from manual import check_dicetown, run_snippets

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text("utf-8"), re.M | re.S)


def pages(wanted):
    found = [page for page in PAGES if wanted(page)]
    return pytest.mark.parametrize("page", found, ids=[page.name for page in found])


@pages(lambda page: blocks(page, "python"))
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_snippets(blocks(page, "python"), page.name)


@pytest.mark.learning
def test_the_notebook_trains_and_plots(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    [rate] = re.findall(r"Trained: wins (\d+)%", "".join(each.get("text", "") for each in outputs))
    assert int(rate) > 60


def commands(page):
    """Those in blocks, and those in the text that are more than a command's name."""
    text = page.read_text("utf-8")
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    lines += re.findall(r"`((?:make|pip|python|dicetown \w+) [^`]+)`", text)
    return [shlex.split(line, comments=True) for line in lines]


def check_make(arguments):
    makefiles = (ROOT / "Makefile", ROOT / "tests/integrations/environments.mk")
    assert any(f"\n{arguments[0]}:" in makefile.read_text() for makefile in makefiles)


def check_pip(arguments):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert arguments[0] == "install"
    ours = (".", *(f".[{extra}]" for extra in project["optional-dependencies"]))
    assert arguments[1] in ours or arguments[1:3] == ["torch", "--index-url"]


def check_python(arguments):
    script = (ROOT / arguments[0]).read_text("utf-8")
    assert all(f'"{flag}"' in script for flag in arguments if flag.startswith("--"))


@pages(commands)
def test_commands_exist(page):
    checks = {
        "dicetown": check_dicetown,
        "make": check_make,
        "pip": check_pip,
        "python": check_python,
    }
    for program, *arguments in commands(page):
        if program != "source":
            checks[program](arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor and target.name != "api.md":  # Its headings are made when the site is built.
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
