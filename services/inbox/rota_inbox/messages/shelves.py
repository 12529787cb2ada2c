"""Pages and counts whose cost does not grow with the inbox.

A shelf is the messages that agree on everything that a list can filter by. Each is one range of an
index and has one tally, so any page is a merge of at most six short ranges, and any count a sum.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, CompoundSelect, Connection, bindparam, func, select, union_all

from rota.storage.sets import upsert
from rota_inbox.messages.rules import KINDS, NO_TEAM, Selection
from rota_inbox.tables import messages, tallies

NEWEST = 2**63 - 1


class Shelf(NamedTuple):
    workspace_id: str
    team_id: str
    archived: bool
    read: bool
    kind: str


def shelf_of(row: Any) -> Shelf:
    return Shelf(row.workspace_id, row.team_id, row.archived, row.read, row.kind)


def adjust(connection: Connection, changes: Counter[Shelf]) -> None:
    """Tallies are always locked in the same order, so writers cannot deadlock on them."""
    rows = [
        {**shelf._asdict(), "messages": change}
        for shelf, change in sorted(changes.items())
        if change
    ]
    if rows:
        insert = upsert(connection, tallies)
        total = {"messages": tallies.c.messages + insert.excluded.messages}
        connection.execute(
            insert.on_conflict_do_update(index_elements=Shelf._fields, set_=total), rows
        )


def count_by_kind(connection: Connection, selection: Selection) -> dict[str, int]:
    wanted = {
        **selection.audience._asdict(),
        "archived": selection.archived,
        "read": selection.read,
        "kind": selection.kind,
    }
    query = (
        select(tallies.c.kind, func.sum(tallies.c.messages))
        .where(*(tallies.c[name] == value for name, value in wanted.items() if value is not None))
        .group_by(tallies.c.kind)
    )
    return {kind: int(count) for kind, count in connection.execute(query)}


def newest_positions(
    connection: Connection, selection: Selection, before: int, offset: int, limit: int
) -> Sequence[int]:
    workspace_id, team_id = selection.audience
    any_kind = KINDS if team_id == NO_TEAM else ("message",)
    kinds = any_kind if selection.kind is None else (selection.kind,)
    states = (False, True) if selection.read is None else (selection.read,)
    values = {
        "workspace_id": workspace_id,
        "team_id": team_id,
        "archived": selection.archived,
        "before": before,
        "depth": offset + limit,
        "offset": offset,
        "limit": limit,
    }
    return (
        connection.execute(_merge(workspace_id is not None, kinds, states), values).scalars().all()
    )


@cache
def _merge(
    one_workspace: bool, kinds: tuple[str, ...], states: tuple[bool, ...]
) -> CompoundSelect[Any]:
    column = messages.c
    newest = (
        select(column.position)
        .where(column.team_id == bindparam("team_id"), column.archived == bindparam("archived"))
        .where(column.position < bindparam("before"))
        .order_by(column.position.desc())
        .limit(bindparam("depth", type_=BigInteger))
    )
    if one_workspace:
        newest = newest.where(column.workspace_id == bindparam("workspace_id"))
    shelves = [
        newest.where(column.read == read, column.kind == kind).subquery()
        for read, kind in product(states, kinds)
    ]
    merged = union_all(*(select(shelf.c.position.label("position")) for shelf in shelves))
    ordered = merged.order_by(merged.selected_columns.position.desc())
    return ordered.offset(bindparam("offset")).limit(bindparam("limit"))
