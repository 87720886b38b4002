"""A visitor without a browser: speaks Streamlit's websocket protocol, and reads what comes back."""

import html
import http.client
import json
import re
import time
import tomllib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from .harness import ROOT

_INTERRUPTED = ForwardMsg.FINISHED_EARLY_FOR_RERUN
_NOTICE = re.compile(r'<p class="lab-notice ?(\w*)" role="alert">(.*?)</p>', re.DOTALL)


@dataclass
class Screen:
    """What one run of a page sent."""

    query: dict[str, str]  # of the URL, after the run
    seconds: float = 0.0
    placed: dict = field(default_factory=dict)  # each element, by its place on the page
    panels: list[str] = field(default_factory=list)  # the ids of its popovers

    @property
    def elements(self) -> list:
        return [self.placed[place] for place in sorted(self.placed)]

    def of(self, kind: str) -> list:
        return [getattr(each, kind) for each in self.elements if each.WhichOneof("type") == kind]

    @property
    def markup(self) -> str:
        return "\n".join(each.body for each in self.of("html"))

    @property
    def notices(self) -> list[str]:
        return [html.unescape(text) for _, text in _NOTICE.findall(self.markup)]

    @property
    def failed(self) -> bool:
        return bool(self.of("exception")) or "failure" in dict(_NOTICE.findall(self.markup))

    @property
    def sentence(self) -> str:
        """What the Sentence box shows."""
        return next(box.default for box in self.of("text_area") if box.id.endswith("-choice-text"))

    @property
    def drawings(self) -> list[dict]:
        """Each drawing's header, with a Plotly figure's content under "figure"."""
        payloads = [each.bytes for each in self.of("bidi_component") if "-view-" in each.id]
        return [json.loads(each[4 : 4 + int.from_bytes(each[:4], "little")]) for each in payloads]

    @property
    def downloads(self) -> dict[str, str]:
        """The URL of each file that the page offers, by the file's name."""
        urls = re.findall(r'href="(api/files/[^"]+)"', self.markup)
        return {unquote(url.rpartition("/")[2]): url for url in urls}

    def widget_id(self, key: str) -> str:
        widgets = [*self.of("button"), *self.of("text_area")]
        return next(each.id for each in widgets if each.id.endswith(f"-{key}"))


class Visitor:
    def __init__(self, port: int, locale: str = "en-US", cookie: str | None = None) -> None:
        """Visitors with the same `cookie` are tabs of one browser."""
        self._port = port
        self._headers = {"Cookie": f"attention_lab_visitor={cookie}"} if cookie else {}
        address = f"ws://127.0.0.1:{port}/_stcore/stream"
        options = {"max_size": None, "proxy": None, "compression": None, "ping_interval": None}
        options["additional_headers"] = self._headers
        self._connection = connect(address, subprotocols=["streamlit"], open_timeout=60, **options)
        self._locale, self._page = locale, ""
        self.screen = Screen({})

    def __enter__(self) -> "Visitor":
        self._socket = self._connection.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._connection.__exit__(*error)

    def open(self, page: str = "", **query: object) -> Screen:
        self._page = page
        return self._rerun({name: str(value) for name, value in query.items()})

    def wait_for_jobs(self, every: float = 0.3) -> Screen:
        """Ask again, as the page itself does, until no progress bar is left."""
        while self.screen.of("progress"):
            time.sleep(every)
            self.refresh()
        return self.screen

    def type(self, sentence: str) -> Screen:
        box = {"id": self.screen.widget_id("choice-text"), "string_value": sentence}
        return self._rerun(self.screen.query, box)

    def click(self, key: str) -> Screen:
        button = {"id": self.screen.widget_id(key), "trigger_value": True}
        return self._rerun(self.screen.query, button)

    def refresh(self) -> Screen:
        return self._rerun(self.screen.query)

    def open_panel(self, key: str) -> Screen:
        """A popover whose content is drawn only while it is open."""
        (panel,) = [each for each in self.screen.panels if each.endswith(f"-{key}")]
        return self._rerun(self.screen.query, {"id": panel, "bool_value": True})

    @contextmanager
    def fetch(self, url: str) -> Iterator[http.client.HTTPResponse]:
        """A URL of the page's, as its browser would ask for it."""
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=600)) as line:
            line.request("GET", f"/{url}", headers=self._headers)
            yield line.getresponse()

    def _rerun(self, query: dict[str, str], widget: dict | None = None) -> Screen:
        request = BackMsg()
        request.rerun_script.page_name = self._page
        request.rerun_script.query_string = urlencode(query)
        request.rerun_script.context_info.locale = self._locale
        if widget:
            request.rerun_script.widget_states.widgets.add(**widget)
        began, screen = time.perf_counter(), Screen(query)
        self._socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self._socket.recv(timeout=300))
            kind = message.WhichOneof("type")
            if kind == "new_session":
                screen.placed.clear()
            elif kind == "delta" and message.delta.HasField("new_element"):
                screen.placed[tuple(message.metadata.delta_path)] = message.delta.new_element
            elif kind == "delta" and message.delta.add_block.HasField("popover"):
                screen.panels.append(message.delta.add_block.popover.id)
            elif kind == "page_info_changed":
                text = message.page_info_changed.query_string
                screen.query = dict(parse_qsl(text, keep_blank_values=True))
            elif kind == "navigation":
                pages = {p.page_script_hash: p for p in message.navigation.app_pages}
                self._page = pages[message.navigation.page_script_hash].url_pathname
            elif kind == "script_finished" and message.script_finished != _INTERRUPTED:
                break
        screen.seconds, self.screen = time.perf_counter() - began, screen
        return screen


def all_views(checkout: Path = ROOT) -> list[tuple[str, str]]:
    """Every page's URL path with each of its views, as the English texts list them."""
    files = sorted((checkout / "assets" / "text" / "en").iterdir())
    texts = {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in files}
    views = []
    for page, table in texts.items():
        looks = [key.removesuffix("_look") for key in table if key.endswith("_look")]
        names = [name for name in looks if f"{name}_tab" in table] or looks[:1]
        if "title" in table:
            views += [("" if page == "overview" else page, name) for name in names]
    return views
