"""The half of a lesson that knows no model: it reads choices, and records what is shown."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from ...figures import markup
from ...figures.payload import Drawing
from ...figures.style import Spec
from ...texts import Words
from .elements import (
    Button,
    Control,
    Download,
    Element,
    Figure,
    Group,
    Html,
    Recording,
    Upload,
    written,
)

T = TypeVar("T")
Number = TypeVar("Number", int, float)


class Place:
    """Inside `with place:`, all that is shown goes into one group."""

    def __init__(self, open_groups: list[Group], group: Group) -> None:
        self._open_groups, self._group = open_groups, group

    def __enter__(self) -> None:
        self._open_groups.append(self._group)

    def __exit__(self, *error: object) -> None:
        self._open_groups.pop()


class Recorder:
    """`choices` are texts, as in a URL. A control records the very value that it returns."""

    def __init__(self, page: str, choices: Mapping[str, str], language: str) -> None:
        self.recording = Recording(page)
        self.language = language
        self.t = Words(language, page)
        self.drawings: dict[str, Drawing] = {}
        self.files: dict[str, Callable[..., str | bytes]] = {}  # each is made only when asked for
        self._choices = choices
        self._open_groups = [self.recording.body]

    # Choices that have no control of their own, such as the head clicked in a figure.

    def parsed(self, name: str, parse: Callable[[str], T], default: T) -> T:
        """`parse` raises ValueError for nonsense."""
        if name not in self._choices:
            return default
        try:
            value = parse(self._choices[name])
        except ValueError:
            self.recording.rejected.append(name)
            return default
        self.recording.used[name] = self._choices[name]
        return value

    def choice(self, name: str, options: Sequence[T], default: T) -> T:
        spellings = [written(option) for option in options]
        return self.parsed(name, lambda text: options[spellings.index(text)], default)

    def number(self, name: str, low: Number, high: Number, default: Number) -> Number:
        def parse(text: str) -> Number:
            value = type(default)(text)
            if not low <= value <= high:
                raise ValueError(text)
            return value

        return self.parsed(name, parse, default)

    # Controls.

    def select(
        self,
        name: str,
        label: str,
        options: Mapping[T, str],
        default: T | None = None,
        width: int = 240,
        resets: tuple[str, ...] = (),
    ) -> T:
        """A drop-down list. Its options are shown as plain text, so they may be tokens."""
        value = self._one_of(name, options, default)
        self.add(Control("select", name, label, value, options, size=width, resets=resets))
        return value

    def tabs(self, name: str, label: str, options: Mapping[T, str], default: T | None = None) -> T:
        """Buttons side by side. Their labels are Markdown, so they must be our own texts."""
        value = self._one_of(name, options, default)
        self.add(Control("tabs", name, label, value, options))
        return value

    def index(self, name: str, label: str, count: int, default: int = 0) -> int:
        return self.select(name, label, {i: str(i) for i in range(count)}, default, width=130)

    def slider(
        self, name: str, label: str, low: Number, high: Number, default: Number, step: Number
    ) -> Number:
        value = self.number(name, low, high, default)
        if low < high:
            self.add(Control("slider", name, label, value, limits=(low, high, step)))
        return value

    def steps(self, name: str, label: str, options: Sequence[int], default: int) -> int:
        """A slider over a few values."""
        value = self.choice(name, options, default)
        self.add(Control("steps", name, label, value, {each: str(each) for each in options}))
        return value

    def toggle(self, name: str, label: str, default: bool = False) -> bool:
        value = self.choice(name, [False, True], default)
        self.add(Control("toggle", name, label, value))
        return value

    def text_box(
        self,
        name: str,
        label: str,
        default: str = "",
        width: int | None = None,
        placeholder: str = "",
        resets: tuple[str, ...] = (),
    ) -> str:
        value = self.parsed(name, str, default)
        self.add(
            Control("text", name, label, value, size=width, placeholder=placeholder, resets=resets)
        )
        return value

    def lines(self, name: str, label: str, default: str, height: int) -> str:
        value = self.parsed(name, str, default)
        self.add(Control("lines", name, label, value, size=height))
        return value

    def button(
        self,
        label: str,
        choices: Mapping[str, object],
        page: str | None = None,
        disabled: bool = False,
    ) -> None:
        self.add(Button(label, choices, page, disabled))

    def download(
        self, label: str, file_name: str, make: Callable[[], str | bytes], disabled: bool = False
    ) -> None:
        self.files[file_name] = make
        self.add(Download(label, file_name, disabled))

    def upload(self, name: str, label: str) -> None:
        """Lets a text file fill the box `name`."""
        self.add(Upload(name, label))

    def _one_of(self, name: str, options: Mapping[T, str], default: T | None) -> T:
        values = list(options)
        return self.choice(name, values, values[0] if default is None else default)

    # Layout.

    def row(self) -> Place:
        """Controls side by side, wrapping on a narrow screen."""
        return self._group(Group("row"))

    def columns(self, *widths: float) -> list[Place]:
        columns = [Group("column") for _ in widths]
        self.add(Group("columns", list(columns), widths=widths))
        return [self.inside(column) for column in columns]

    def popover(self, label: str) -> Place:
        return self._group(Group("popover", label=label))

    def answer(self) -> Place:
        """What gives the result away. The lecture covers it while its question is open."""
        return self._group(Group("answer"))

    def inside(self, group: Group) -> Place:
        return Place(self._open_groups, group)

    def _group(self, group: Group) -> Place:
        self.add(group)
        return self.inside(group)

    # Figures and words. None of these reads text as Markdown.

    def add(self, element: Element) -> None:
        self._open_groups[-1].children.append(element)

    def figure(self, name: str, figure: Drawing | Spec) -> None:
        """`name` tells apart the figures of one view. A chart comes as a Plotly spec."""
        drawing = figure if isinstance(figure, Drawing) else Drawing("figure", {"figure": figure})
        self.drawings[name] = drawing
        self.add(Figure(name, drawing.packed(self.language)))

    def serve(self, name: str, make: Callable[..., bytes]) -> str:
        """An address under which a drawing can fetch `make(i, j)` later, as `address/i/j`."""
        self.files[name] = make
        self.recording.served.append(name)
        return f"api/weights/{name}"

    def say(self, text: str, small: bool = False) -> None:
        self.add(Html(markup.tag("p", text, class_="lab-say small" if small else "lab-say")))

    def result(self, text: str) -> None:
        self.add(Html(markup.tag("p", text.replace("\n", "⏎"), class_="lab-result")))

    def table(
        self, rows: Sequence[Sequence[object]], header: Sequence[str] = (), kind: str = ""
    ) -> None:
        self.add(Html(markup.table(rows, header, kind)))

    def chips(
        self,
        labels: Sequence[str],
        notes: Sequence[Any] = (),
        faint: Collection[int] = (),
        marked: Collection[int] = (),
    ) -> None:
        self.add(Html(markup.chips(labels, notes, faint, marked)))

    def reword(self, look: str | None = None, note: str | None = None, **values: object) -> None:
        """Other texts above and below the figure, where the usual ones are not true of a model."""
        if look:
            self.recording.look = self.t(look, **values)
        if note:
            self.recording.note = self.t(note)

    def notice(self, text: str) -> None:
        """A message just below the sentence box."""
        if text not in self.recording.notices:
            self.recording.notices.append(text)
