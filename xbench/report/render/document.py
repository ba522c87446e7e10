"""A report's parts, as both templates take them. Every string is plain text, which the templates escape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Span:
    text: str
    strong: bool = False
    quiet: bool = False
    # The anchor that it links to.
    link: str = ""
    # Of a swatch before it.
    colour: str = ""


Text = str | Span | Sequence[str | Span]


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: Text
    style: Literal["", "lead", "note", "warning"] = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]


@dataclass(frozen=True)
class Table:
    headers: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    # The columns of figures, by position.
    right: Sequence[int] = ()


@dataclass(frozen=True)
class Chart:
    # Of its file, without the suffix.
    name: str
    description: str
    svg: str


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Code:
    text: str
    language: str


@dataclass(frozen=True)
class Folded:
    """Shown on request."""

    title: str
    blocks: Sequence["Block"]
    anchor: str = ""


@dataclass(frozen=True)
class Opening:
    """On a wide screen, its chart stands beside the rest."""

    blocks: Sequence["Block"]


Block = Heading | Paragraph | Bullets | Table | Charts | Code | Folded | Opening


def spans(text: Text) -> list[Span]:
    if isinstance(text, str):
        return [Span(text)]
    if isinstance(text, Span):
        return [text]
    found = []
    for part in text:
        found += spans(part)
    return found


def separated(parts: Sequence[Span], separator: str) -> list[str | Span]:
    joined: list[str | Span] = []
    for part in parts:
        if joined:
            joined.append(separator)
        joined.append(part)
    return joined


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks, and those within them."""
    for block in blocks:
        yield block
        if isinstance(block, Folded | Opening):
            yield from walk(block.blocks)


def charts_in(blocks: Sequence[Block]) -> Iterator[Chart]:
    for block in walk(blocks):
        if isinstance(block, Charts):
            yield from block.charts
