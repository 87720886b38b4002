"""What release 1.0 promised. The files in stored/format-1 were written by that release."""

import inspect
import re
import shutil
import subprocess
import sys
from urllib.parse import parse_qsl

import pytest
import safetensors.torch
from torch.testing import assert_close

from attention_lab import model, viz
from attention_lab.viz.lessons.common.course import HOME
from benchmarks.visitor import Visitor, all_views

from .conftest import FORMAT_1, command
from .viz.lessons.reading import ALL_VIEWS

# The keywords that the released manuals show.
KEYWORDS = {
    model.load: "name tokenizer",
    model.Backend.generate: "text beam sampling off edits chat new_tokens",
    model.Backend.trace: "text target off edits chat",
    model.Sampling: "temperature top_k top_p seed",
    model.Probe: "record edits rng",
    model.Config: "vocab_size d_model layers heads d_ff",
    viz.explore: "queries keys batch",
    viz.heatmap: "title",
}

# Every page, view and URL parameter.
LINKS = """
?view=map&text=Hello&lang=zh&model=bundled
?view=size
?view=failures
embeddings?view=tokens
embeddings?view=similar&words=cat+dog&measure=cosine&word=1
embeddings?view=arithmetic&sum=went+-+go+%2B+eat&expect=ate&exclude=0
embeddings?view=direction&direction=she+-+he&along=king+queen
positions?view=table&length=32&d_model=64&base=100
positions?view=waves&pair=2
positions?view=distance
positions?view=shift&k=5&pair=3
positions?view=added&scaled=0
positions?view=beyond
attention?view=all&kind=encoder&layer=1&head=2&target=Hi&norms=1&words=1&plain=1
attention?view=all&show=mean
attention?view=compare&other=Hi&layer2=1&head2=3
inside-a-head?view=steps&token=2
inside-a-head?view=split&wrong=1
inside-a-head?view=hand&causal=1&x=1+0+0+0%0A0+1+0+0%0A0+0+1+0
inside-a-head?view=scale&d_k=4
masks?view=masks&batch=Hi&row=0
masks?view=softmax
masks?view=leak&causal_mask=1&padding_mask=0
layers?view=block&stack=decoder&sublayer=cross&token=0
layers?view=norms&padding=8
layers?view=order
layers?view=ffn
layers?view=lens
decode?method=sample&temperature=1.5&top_k=5&top_p=0.9&seed=3&step=0
decode?method=beam&width=2&forced=500
training?view=forcing&target=Hi
training?view=gradients
training?view=smoothing&epsilon=0.3
training?view=dropout&seed=2
training?view=schedule
training?view=replay&watched=0&frame=2
train-your-own?task=sort&layers=1&heads=2&epsilon=0.0&positional=0&causal=0
heads?view=patterns&score=next&examples=1&sort=0
heads?view=off&off=cross.2.1&importance=1
experiments?view=positions
experiments?view=shuffle&seed=4
experiments?view=embedding_scale
experiments?view=score_scale
experiments?view=residual&part=encoder.1.ffn.residual
experiments?view=feed_forward&part=decoder.0.ffn.update
experiments?view=cross_attention
"""


@pytest.mark.parametrize("function", KEYWORDS, ids=lambda function: function.__qualname__)
def test_a_function_keeps_the_keywords_that_its_manual_showed(function):
    released = KEYWORDS[function].split()
    assert [name for name in inspect.signature(function).parameters if name in released] == released


@pytest.mark.parametrize("stored", ["format-1", "format-2"])
def test_the_programs_of_each_released_python_manual_run(tmp_path, stored):
    manual = (FORMAT_1.with_name(stored) / "python-manual.md").read_text("utf-8")
    program = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["handout.html", "trace.npz"]


def test_a_run_of_that_release_resumes_to_the_weights_that_it_would_have_reached(tmp_path):
    out = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    sizes = ["--d-model=8", "--layers=1", "--heads=2", "--d-ff=8"]
    said = command("train", FORMAT_1 / "pairs.tsv", "--out", out, "--steps=20", *sizes).stdout
    assert said.startswith("240 pairs\n") and "resuming at step 10" in said
    expected = safetensors.torch.load_file(FORMAT_1 / "run-after-20-steps.safetensors")
    found = safetensors.torch.load_file(out / "model.safetensors")
    assert_close(found, expected, atol=5e-4, rtol=1e-3)


@pytest.mark.parametrize("link", LINKS.split())
def test_a_link_opens_with_all_its_parameters(server, link):
    page, _, query = link.partition("?")
    with Visitor(server.port) as visitor:
        screen = visitor.open(page, **dict(parse_qsl(query)))
    assert not screen.failed and not screen.notices
    sentence = {"text": screen.sentence} if "forced" in query else {}  # that the tokens belong to
    assert screen.query == dict(parse_qsl(query)) | sentence


def test_the_benchmarks_visit_the_views_that_there_are():
    assert {(page or HOME, view) for page, view in all_views()} == set(ALL_VIEWS)
