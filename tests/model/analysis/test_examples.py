"""The example notebook and the manual's examples run, and find what they say."""

import re

import nbformat
import pytest

from benchmarks.harness import ROOT
from tests.conftest import FULL_GPT2, hub_model


@pytest.mark.slow
def test_the_notebook_finds_gpt2s_induction_and_name_mover_heads(monkeypatch):
    gpt2 = hub_model(FULL_GPT2)
    monkeypatch.setattr("attention_lab.model.load", {FULL_GPT2: gpt2}.get)  # to load it only once
    notebook, found = nbformat.read(ROOT / "examples" / "gpt2_heads.ipynb", as_version=4), {}
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, found)
    assert set(found["induction"].index) == {(5, 5), (6, 9), (5, 1), (7, 10), (7, 2)}
    assert list(found["movers"].index[:3]) == [(9, 9), (9, 6), (10, 0)]
    assert list(found["movers"].index[-2:]) == [(11, 10), (10, 7)]
    assert found["attention"].columns[found["attention"].weights[9, 9, -1].argmax()] == "Mary"


def test_the_manuals_examples_run():
    manual = (ROOT / "docs" / "explain.md").read_text(encoding="utf-8")
    blocks, names = re.findall(r"```python\n(.*?)```", manual, re.DOTALL), {}
    assert len(blocks) == 3
    for block in blocks:
        exec(block, names)
