import ast
import re
import string
import tomllib

import pytest

from attention_lab.model.train import toy
from attention_lab.viz.lessons.common.course import PAGES
from attention_lab.viz.texts import ASSETS

LESSONS = ASSETS.parent / "viz" / "lessons"
TEXTS = {
    folder.name: {path.stem: tomllib.loads(path.read_text("utf-8")) for path in folder.iterdir()}
    for folder in (ASSETS / "text").iterdir()
}


def blanks(language):
    """For each text, the names that a page fills in. Streamlit's own words are no blanks."""
    return {
        (table, key): {
            name for _, name, _, _ in string.Formatter().parse(re.sub(r"\$.*?\$", "", text)) if name
        }
        for table, entries in TEXTS[language].items()
        for key, text in entries.items()
    }


@pytest.mark.parametrize("language", sorted(TEXTS.keys() - {"en"}))
def test_each_language_has_every_text_with_the_same_blanks(language):
    assert blanks(language) == blanks("en")


def nodes(*paths):
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def source_of(page):
    return LESSONS / f"{page.replace('-', '_')}.py"


def keys_asked_for(page):
    """Those written out in a call of `t` or `reword`, on either side of an `if`."""
    arguments = []
    for node in nodes(source_of(page)):
        called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if called in ("t", "lesson.t"):
            arguments.append(node.args[0])
        elif called == "lesson.reword":
            arguments += [word.value for word in node.keywords if word.arg in ("look", "note")]
    for argument in arguments:
        if isinstance(argument, ast.IfExp):
            arguments += [argument.body, argument.orelse]
    return {each.value for each in arguments if isinstance(each, ast.Constant) and each.value}


@pytest.mark.parametrize("page", PAGES)
def test_every_text_that_a_page_names_exists(page):
    asked = keys_asked_for(page)
    assert asked and asked - TEXTS["en"][page].keys() - TEXTS["en"]["common"].keys() == set()


def spellings(page):
    """An expression for every string that a page's code, or the code that pages share, can make."""
    shared = [*(LESSONS / "common").glob("*.py"), LESSONS.parent / "shell/runner/jobs.py"]
    patterns = ["title", *toy.TASKS]
    for node in nodes(*LESSONS.glob(f"{source_of(page).stem}*.py"), *shared):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            patterns.append(f"(error_|error_needs_)?{re.escape(node.value)}")
        elif isinstance(node, ast.JoinedStr):
            parts = [part.value if isinstance(part, ast.Constant) else None for part in node.values]
            if re.search("[a-z]", "".join(filter(None, parts))):
                patterns.append("".join(re.escape(part) if part else r"\w+" for part in parts))
    return re.compile("|".join(patterns))


# These three also word what model/analysis and the browser's scripts name.
@pytest.mark.parametrize("page", sorted(PAGES.keys() - {"overview", "heads", "explain"}))
def test_a_page_has_no_text_that_nothing_uses(page):
    used = spellings(page)
    assert [key for key in TEXTS["en"][page] if not used.fullmatch(key)] == []
    assert not used.fullmatch("a_text_left_behind")
