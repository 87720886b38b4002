"""What the JSON files of a checkpoint may hold. msgspec checks each file against its class."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from ..text.cleaning import AS_WRITTEN, CLEANING

Count = Annotated[int, Meta(ge=0, le=2**53)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Version(Struct):
    format: int | None = None


class StoredConfig(Struct):
    model: dict[str, Any]  # the fields of `Config` or of `ModernConfig`
    chinese: bool
    training: dict[str, Any]
    cleaning: Annotated[int, Meta(ge=AS_WRITTEN, le=CLEANING)] = 1
    network: Literal["2017", "modern"] = "2017"


class Training(Struct):
    """The entries of `training` that are read again; the others are only a record."""

    pairs: Count = 0
    step: Count = 0
    usual_tokens: Count = 0
    label_smoothing: Share = 0
    borrowed_from: str = ""
    plain_text: bool = False  # it continues a text, and has no template


class WordRecord(Struct, frozen=True):
    counts: dict[str, Count] = {}  # how often the training pairs have each word, in lower case
    borrowed: list[Count] = []  # the ids of the pieces whose vectors came from another model


class TrainPoint(Struct):
    step: Count
    loss: float
    rate: float


class DevPoint(Struct):
    step: Count
    loss: float
    bleu: list[float] = []  # from the first language to the second, and back; or empty


class WatchedSentence(Struct, omit_defaults=True):
    text: str
    translation: str
    source: list[str]
    target: list[str]
    expected: list[str]
    cross: list[list[list[list[Share]]]] = []  # [layer][head][query][key]
    decoder: list[list[list[list[Share]]]] = []  # likewise, in a model with no cross attention
    reference: str = ""


class Snapshot(Struct):
    step: Count
    sentences: list[WatchedSentence]


class CopyingPoint(Struct):
    """How a decoder-only model does on random words that come twice."""

    step: Count
    predicted: Share  # of the second run
    induction: list[list[Share]]  # [layer][head]
    previous: list[list[Share]]


class History(Struct):
    train: list[TrainPoint] = []
    dev: list[DevPoint] = []
    snapshots: list[Snapshot] = []
    copying: list[CopyingPoint] = []
    stages: Annotated[list[Count], Meta(min_length=1)] = field(default_factory=lambda: [0])
