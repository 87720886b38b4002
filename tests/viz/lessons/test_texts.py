import ast
import re
import string
import tomllib

import pytest

from attention_lab.model.train import toy
from attention_lab.viz.lessons.common.course import PAGES
from attention_lab.viz.texts import ASSETS, TERM_LINK, glossary

from .reading import ALL_VIEWS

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


@pytest.mark.parametrize("language", sorted(TEXTS))
def test_every_link_to_the_glossary_names_one_of_its_terms(language):
    texts = [text for table in TEXTS[language].values() for text in table.values()]
    linked = [term for text in texts for _, term in TERM_LINK.findall(text)]
    assert len(linked) == sum(text.count("(term:") for text in texts) > 0
    assert set(linked) - glossary(language).keys() == set()
    # A meaning is a Markdown link's title, in a text that has blanks and formulas.
    assert not [text for _, text in glossary(language).values() if set(text) & set('"{}$')]


@pytest.mark.parametrize("language", sorted(TEXTS))
def test_no_two_pages_have_the_same_title_and_no_two_views_the_same_question(language):
    tables = TEXTS[language]
    assert len({tables[page]["title"] for page in PAGES}) == len(PAGES)
    assert len({tables[page][f"{view}_question"] for page, view in ALL_VIEWS}) == len(ALL_VIEWS)


def nodes(*paths):
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def test_every_refusal_that_a_lesson_can_make_has_words():
    worded = {key.removeprefix("error_") for table in TEXTS["en"].values() for key in table}
    codes = set()
    for node in nodes(*LESSONS.rglob("*.py")):
        called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        code = node.args[1] if called and len(node.args) > 1 else None
        if called.endswith(("LabError", ".needs")) and isinstance(code, ast.Constant):
            codes.add(code.value if called == "LabError" else f"needs_{code.value}")
    assert len(codes) > 5 and codes - worded == set()


def source_of(page):
    return LESSONS / f"{page.replace('-', '_')}.py"


def keys_asked_for(page):
    """Those written out in a call of `t` or `reword`, on either side of an `if`."""
    arguments = []
    for node in nodes(*LESSONS.glob(f"{source_of(page).stem}*.py")):
        called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if called in ("t", "lesson.t"):
            arguments.append(node.args[0])
        elif called == "lesson.reword":
            arguments += [word.value for word in node.keywords if word.arg in ("look", "note")]
            tries = [word.value for word in node.keywords if word.arg == "tries"]
            arguments += [key for each in tries if isinstance(each, ast.Dict) for key in each.keys]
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
