import re
import string
import tomllib

import pytest

from benchmarks.harness import ROOT

TEXTS = {
    path.stem: tomllib.loads(path.read_text("utf-8")) for path in (ROOT / "assets/text").iterdir()
}


def blanks(language):
    """For each text, the names that a page fills in."""
    return {
        (table, key): {
            name for _, name, _, _ in string.Formatter().parse(re.sub(r"\$.*?\$", "", text)) if name
        }
        for table, entries in TEXTS[language].items()
        if table != "name"
        for key, text in entries.items()
    }


@pytest.mark.parametrize("language", sorted(TEXTS.keys() - {"en"}))
def test_each_language_has_every_text_with_the_same_blanks(language):
    assert blanks(language) == blanks("en")


def test_every_text_that_the_code_names_exists():
    found = 0
    for path in (ROOT / "lessons").rglob("*.py"):
        source = path.read_text("utf-8")
        if scope := re.search(r'^t = texts\.scope\("(.*)"\)', source, re.MULTILINE):
            used = set(re.findall(r'\bt\(\s*"(\w+)"', source))
            assert used <= {*TEXTS["en"][scope[1]], *TEXTS["en"]["common"]}, path
            found += len(used)
    assert found > 150
