"""Printing for people or, with `--json`, for scripts. Users' text is never markup or an escape."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from rota.clock import to_datetime

if TYPE_CHECKING:
    from google.protobuf.message import Message

Record = TypeVar("Record", bound="Message")

# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONGEST_CELL = 120
# rich lays out about a thousand rows a second.
_MOST_RICH_ROWS = 500
_STYLES = {
    **dict.fromkeys(("succeeded", "done", "achieved", "reached", "on_pace"), "green"),
    **dict.fromkeys(("paused", "skipped", "interrupted", "behind", "blocked"), "yellow"),
    **dict.fromkeys(("failed", "error", "alert", "ended"), "red"),
    **dict.fromkeys(("running", "in_progress"), "cyan"),
}
_STYLED_COLUMNS = ("Status", "Kind", "Pace")


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return safe(" ".join(text.split()))


def warn(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def when(instant: int) -> str:
    """In this machine's zone. Zero is how an unset instant reads."""
    if not instant:
        return ""
    try:
        return f"{to_datetime(instant).astimezone():%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError):  # It is already the year 10000 here.
        return f"{to_datetime(instant):%Y-%m-%d %H:%M:%S} UTC"


def number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


class Output:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json

    def json(self, document: object, indent: int | None = 2) -> None:
        # JSON leaves some control characters as they are; `safe` writes them as JSON escapes.
        print(safe(json.dumps(document, indent=indent, ensure_ascii=False)), flush=True)

    def say(self, text: str) -> None:
        """For people only."""
        if not self.as_json:
            print(safe(text), flush=True)

    def result(self, record: "Message | None", text: str) -> None:
        if self.as_json:
            self.json({"ok": True} if record is None else _wire(record))
        self.say(text)

    def record(self, record: "Message", facts: Mapping[str, object], body: str = "") -> None:
        """A line for each fact that has a value, then any long text."""
        shown = {name: one_line(str(value)) for name, value in facts.items() if value}
        width = max(map(len, shown))
        lines = [f"{name:<{width}}  {value}" for name, value in shown.items()]
        self.result(record, "\n".join([*lines, "", body]).rstrip())

    def table(
        self, records: Iterable[Record], row: Callable[[Record], Mapping[str, str]], empty: str
    ) -> None:
        if self.as_json:
            self.json([_wire(record) for record in records])
            return
        rows = [{name: _cell(text) for name, text in row(record).items()} for record in records]
        if not rows:
            print(empty)
            return
        columns = [name for name in rows[0] if any(cells[name] for cells in rows)]
        draw = _draw_rich if sys.stdout.isatty() and len(rows) <= _MOST_RICH_ROWS else _draw_plain
        draw(columns, [[cells[name] for name in columns] for cells in rows])


def _wire(record: "Message") -> dict[str, Any]:
    from rota.wire_json import to_json

    return to_json(record)


def _cell(text: str) -> str:
    line = one_line(text[: 4 * _LONGEST_CELL])
    return line if len(line) <= _LONGEST_CELL + 8 else f"{line[:_LONGEST_CELL]}…"


def _draw_plain(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """One line a record, for grep."""
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(columns, *rows, strict=True)]
    for cells in (columns, *rows):
        print("  ".join(map(set_cell_size, cells, widths)).rstrip())


def _draw_rich(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in columns:
        # An id that was cut or wrapped could not be copied into the next command.
        table.add_column(name, no_wrap=name in ("ID", *_STYLED_COLUMNS), overflow="fold")
    for cells in rows:
        styles = [
            _STYLES.get(cell, "") if name in _STYLED_COLUMNS else ""
            for name, cell in zip(columns, cells, strict=True)
        ]
        table.add_row(*map(Text, cells, styles))
    Console().print(table)
