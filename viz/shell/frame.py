"""What surrounds every lesson: navigation, title, language, and the link for a class.

All of this is on screen before torch has been imported.
"""

from functools import lru_cache, partial
from urllib.parse import urlsplit

import segno
import streamlit as st

from attention_lab.viz.figures.markup import tag

from . import draw, options, state, texts, turns, widgets

ICON = str(texts.ASSETS / "icon.svg")

_BLOCKS = ("tokens", "embedding", "positions", "attention", "norm", "ffn", "output")
# Each page in teaching order, with its chapter and the blocks of the map that it is about.
PAGES = {
    "overview": ("inside", ()),
    "embeddings": ("inside", ("tokens", "embedding")),
    "positions": ("inside", ("positions",)),
    "attention": ("inside", ("attention",)),
    "inside-a-head": ("inside", ("attention",)),
    "masks": ("inside", ("attention",)),
    "layers": ("inside", ("norm", "ffn")),
    "decode": ("inside", ("output",)),
    "training": ("learning", _BLOCKS[1:]),
    "train-your-own": ("learning", _BLOCKS[1:]),
    "heads": ("exploring", ("attention",)),
    "experiments": ("exploring", _BLOCKS[1:-1]),
}

t = texts.scope("frame")


@turns.turn()
def navigate() -> None:
    # The language is needed to name the pages, before the page is known.
    wanted = state.peek("lang")
    known = wanted if wanted in texts.languages() else texts.browser_language()
    st.session_state["language"] = known
    pages = {
        name: st.Page(
            partial(_show, name),
            title=texts.table(name)["title"],
            url_path=name,
            default=name == "overview",
        )
        for name in PAGES
    }
    chapters: dict[str, list[st.Page]] = {}
    for name, (chapter, _) in PAGES.items():
        chapters.setdefault(t(chapter), []).append(pages[name])
    st.session_state["pages"] = pages
    current = st.navigation(chapters, expanded=True)
    if (destination := st.session_state.pop("go_to", None)) in pages:
        st.switch_page(pages[destination])
    current.run()


def _show(name: str) -> None:
    state.begin(name)
    draw.prepare()
    with st.sidebar:
        widgets.tabs("lang", t("language"), texts.languages(), texts.browser_language())
        _class_link()
    here = PAGES[name][1]
    trail = [tag("span", t(block), class_=block + " here" * (block in here)) for block in _BLOCKS]
    heading = tag("h1", "Attention Lab" if name == "overview" else texts.table(name)["title"])
    st.html(tag("div", heading, tag("div", *trail, class_="lab-trail"), class_="lab-header"))
    top = widgets.row()
    draw.reserve_notices()
    waiting = st.empty()
    if "model_in_use" not in st.session_state:
        waiting.info(f"{t('welcome')}\n\n{t('starting')}")

    from . import body

    body.show(name, top, waiting)
    if rejected := state.finish():
        draw.notice(t("bad_link", names=", ".join(rejected)))
    _neighbours(name)


def _neighbours(name: str) -> None:
    names, pages = list(PAGES), st.session_state["pages"]
    place = names.index(name)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        for key, other in ("previous", place - 1), ("next", place + 1):
            if 0 <= other < len(names):
                page = pages[names[other]]
                st.page_link(page, label=t(key, title=page.title))


def _class_link() -> None:
    """The address that students should open, if the app is served beyond this computer."""
    seen, listening_on = (
        urlsplit(st.context.url or ""),
        st.get_option("server.address") or "0.0.0.0",
    )
    if seen.hostname and not options.is_loopback(seen.hostname) and seen.hostname != "0.0.0.0":
        link = f"{seen.scheme}://{seen.netloc}"
    elif not options.is_loopback(listening_on):
        link = options.address(listening_on, st.get_option("server.port"))
    else:
        return
    code = tag("div", tag("img", src=_qr_code(link), alt=link), tag("b", link), class_="lab-share")
    st.html(code)
    st.popover(t("enlarge"), width="stretch").html(code, width=420)


@lru_cache(8)
def _qr_code(link: str) -> str:
    return str(segno.make(link, micro=False).png_data_uri(scale=12, border=2))
