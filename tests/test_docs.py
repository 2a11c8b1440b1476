"""The docs' examples run as they are written, with tiny models in place of the Hub's."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mock_llm import completion
from support import CUES, fill_in, labelled_rows, predicted_rows, write_csv, write_image
from typer.testing import CliRunner

from stancekit.cli import main
from stancekit.nn import backbone
from stancekit.server import running

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [body.replace("\\\n", "") for kind, body in found if kind == language]


def commands_in(page):
    lines = (line for block in blocks(page, "") for line in block.splitlines())
    return [shlex.split(own, True) for own in lines if own.startswith(("stancekit", "python ex"))]


@pytest.fixture
def run(
    tmp_path, monkeypatch, mock_llm, tiny_deberta, tiny_tagger, tiny_causal, tiny_vision, tiny_bert
):
    def find(given):
        kinds = {
            "NER": tiny_tagger,
            "flan": tiny_causal,
            "ID": tiny_causal,
            "VL": tiny_vision,
            "bert-base-": tiny_bert,
        }
        folder = next((own for word, own in kinds.items() if word in given), tiny_deberta)
        return real(given if Path(given).is_dir() else str(folder))

    def run(*words):
        if words[0] == "python":
            monkeypatch.setattr(sys, "argv", list(words[1:]))
            return runpy.run_path(ROOT / words[1], run_name="__main__")
        url = mock_llm.settings["llm_url"]
        result = CliRunner().invoke(main.app, [re.sub("^(URL|http.*)$", url, w) for w in words[1:]])
        assert result.exit_code == 0, (words, result.output, result.exception)
        return None

    mock_llm.answer = lambda body: completion("favor")
    real = backbone.Backbone.find
    monkeypatch.setattr(backbone.Backbone, "find", find)
    monkeypatch.setattr(main, "tune", lambda: None)
    monkeypatch.setattr(running, "listen", lambda host, _, real=running.listen: real(host, 0))
    monkeypatch.setattr(running, "run", lambda app, listener, ready: None)
    monkeypatch.chdir(tmp_path)
    return run


def make_inputs(run, page):
    """The files that a page's examples name and do not make."""
    said = page.read_text("utf-8")
    for seed, name in enumerate(
        "posts tweets labelled gold export train test english arabic speeches".split()
    ):
        rows = [
            r | {"text": f"{r['text']} #Tag{n % 3}"} for n, r in enumerate(labelled_rows(30, seed))
        ]
        image = {"images": write_image(Path("a.png"), "red").name} if page.stem == "threads" else {}
        write_csv(Path(f"{name}.csv"), [row | image for row in rows])
    speeches = [
        {
            "text": " ".join(f"{r['text'].capitalize()}." for r in labelled_rows(4, n, {"a": cue})),
            "party": party,
        }
        for n in range(40)
        for party, cue in [list(CUES.items())[n % 2]]
    ]
    write_csv(Path("releases.csv"), speeches)
    write_csv(Path("tags.csv"), [{"term": "#Tag1", "description": "we love trams"}])
    if "--model my-model" in said:
        run("stancekit", "train", "labelled.csv", "--method", "tfidf", "-o", "my-model")
    if page.stem == "evaluate":
        run("stancekit", "predict", "gold.csv", "-o", "out.csv")
    elif page.stem in ("estimates", "labelling"):
        write_csv(Path("out.csv"), predicted_rows())


@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.stem)
def test_a_pages_commands_run(page, run):
    make_inputs(run, page)
    for words in commands_in(page):
        # The tiny model would call any sentence factual, or none.
        run(*words, *["--keep-factual"] * (words[1] == "corpus"))
        if words[1] == "label" and page.stem == "estimates":
            fill_in(Path(words[2]), predicted_rows())


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_a_pages_python_runs(page, run):
    make_inputs(run, page)
    exec("\n".join(blocks(page, "python")), names := {})
    assert len(names["table"])


def test_the_reference_is_current_and_the_site_builds(tmp_path):
    written = runpy.run_path(ROOT / "scripts/write_reference.py")["reference"]()
    assert (ROOT / "docs/commands.md").read_text("utf-8") == written, "run make docs"
    mkdocs = shutil.which("mkdocs", path=Path(sys.executable).parent)
    built = subprocess.run(
        [mkdocs, "build", "-d", tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr


def test_a_new_method_is_one_module_and_a_new_export_one_mapping(tmp_path, monkeypatch):
    import stancekit
    from stancekit import methods
    from stancekit.io import exports

    (tmp_path / "added.py").write_text("\n".join(blocks(ROOT / "CONTRIBUTING.md", "python")))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(methods.METHODS, "length", "added:Length")
    monkeypatch.setattr(exports, "EXPORTS", (__import__("added").NOTES,))
    (notes := tmp_path / "n.jsonl").write_text(
        '{"noteId": 1, "noteBody": "a b", "by": {"handle": "c"}}'
    )
    (row,) = stancekit.predict(notes, "it", method="length:words=1").to_pylist()
    assert (row["author"], row["predicted_stance"]) == ("c", "against")
