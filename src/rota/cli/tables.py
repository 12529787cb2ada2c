"""Rows in aligned columns. In a pipe each is one whole line; on a terminal they are made to fit.

rich's own `Table` wraps or cuts ids, which then cannot be copied, and is slow for long lists.
"""

from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

Row = Mapping[str, str]

_GAP = "  "
_PROSE_COLUMNS = ("Title", "Label", "Name", "Subject", "Task", "Note", "Detail")
_NARROWEST_PROSE = 12
_UUID_WIDTH = 36
_STATUS_COLUMNS = ("Status", "Kind", "Pace")
_COLOURS = {
    **dict.fromkeys(("succeeded", "done", "achieved", "reached", "on_pace"), "green"),
    **dict.fromkeys(("paused", "skipped", "interrupted", "behind", "blocked"), "yellow"),
    **dict.fromkeys(("failed", "error", "alert", "ended"), "red"),
    **dict.fromkeys(("running", "in_progress"), "cyan"),
}


def draw(rows: Sequence[Row]) -> None:
    console = Console()
    heading = {name: name for name in rows[0] if any(row[name] for row in rows)}
    widths = {name: max(cell_len(row[name]) for row in (heading, *rows)) for name in heading}
    ids_below = False
    if console.is_terminal:
        ids_below = _excess(widths, console.width) > 0 and widths.get("ID", 0) >= _UUID_WIDTH
        if ids_below:
            del widths["ID"]
        _narrow_prose(widths, console.width)
    segments = list(_line(heading, widths, Style(bold=True)))
    for row in rows:
        segments += _line(row, widths)
        if ids_below:
            segments += [Segment(_GAP + row["ID"], Style(dim=True)), Segment.line()]
    console.print(Segments(segments), soft_wrap=True)


def _excess(widths: Mapping[str, int], room: int) -> int:
    return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - room


def _narrow_prose(widths: dict[str, int], room: int) -> None:
    prose = [name for name in widths if name in _PROSE_COLUMNS]
    for _ in range(_excess(widths, room) if prose else 0):
        widest = max(prose, key=widths.__getitem__)
        if widths[widest] > _NARROWEST_PROSE:
            widths[widest] -= 1


def _line(row: Row, widths: Mapping[str, int], style: Style | None = None) -> Iterator[Segment]:
    last = next((name for name in reversed(list(widths)) if row[name]), None)
    for name, width in widths.items():
        text = row[name]
        if cell_len(text) > width:
            text = set_cell_size(text, width - 1) + "…"
        colour = _COLOURS.get(text) if name in _STATUS_COLUMNS else None
        padded = text if name == last else set_cell_size(text, width) + _GAP
        yield Segment(padded, Style(color=colour) if colour else style)
        if name == last:
            break
    yield Segment.line()
