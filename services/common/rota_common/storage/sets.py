"""Statements over many rows at once.

A column in which all rows agree travels as one value. On PostgreSQL each of the others is one
packed list, and on SQLite they are bound many rows to a statement: both are several times faster
than a statement for each row. Rows are dicts with the same keys, holding only text, numbers,
booleans and None. `common` holds further columns, with one value for all of its rows.
"""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from types import MappingProxyType
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    CursorResult,
    Select,
    Table,
    Text,
    any_,
    func,
    literal,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import IntegrityError

from rota_common.storage.packing import Packed, pack_for_postgres, pack_for_sqlite

Values = Mapping[str, Any]
Rows = Sequence[Values]
# A text column, and the values that it must have.
Guard = tuple[str, Sequence[str]]
NOTHING: Values = MappingProxyType({})

# From this size on, hoping for no conflict saves more than a savepoint costs.
LARGE_SET = 100
# Rows in one SQLite INSERT. One size, so that its statement is prepared once.
SQLITE_CHUNK = 100


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return postgresql.insert(table) if is_postgres(connection) else sqlite.insert(table)


def among(
    connection: Connection, column: ColumnElement[Any], values: Collection[str]
) -> ColumnElement[bool]:
    """`column IN values` as one parameter, so that the statement is compiled once."""
    packed = _pack(connection, list(values))
    return column.bool_op(packed.form.operator)(packed.form(literal(packed.text, Text)))


def among_selected(
    connection: Connection, column: ColumnElement[Any], query: Select[Any]
) -> ColumnElement[bool]:
    """`column IN (query)`, in the form that runs the query first and then probes the index."""
    if is_postgres(connection):
        return column == any_(func.array(query.scalar_subquery()))
    return column.in_(query)


def by_rough_limit(wanted: Mapping[str, int]) -> dict[int, list[str]]:
    """Keys that each want some rows, grouped by a limit that is less than twice their own."""
    groups = defaultdict(list)
    for key, count in wanted.items():
        if count > 0:
            groups[count.bit_length()].append(key)
    return {max(wanted[key] for key in keys): keys for keys in groups.values()}


def walk_indexes(connection: Connection) -> None:
    """For a transaction that takes the head of a queue, in the order of an index.

    Until it has analysed a burst of new rows, PostgreSQL would sort them all for each batch.
    """
    if is_postgres(connection):
        connection.exec_driver_sql("SET LOCAL enable_sort = off")


def insert_rows(connection: Connection, table: Table, rows: Rows, common: Values = NOTHING) -> None:
    if not rows:
        return
    if is_postgres(connection):
        _insert_in_postgres(connection, table, rows, common)
    else:
        _insert_in_sqlite(connection, table, rows, common)


def insert_new_rows(
    connection: Connection, table: Table, rows: Rows, common: Values = NOTHING, key: str = "id"
) -> set[str]:
    """Insert the rows that break no unique constraint, and return the `key` of each of those."""
    if not rows:
        return set()
    if not is_postgres(connection):
        return _insert_new_in_sqlite(connection, table, rows, common, key)
    if len(rows) >= LARGE_SET:
        # ON CONFLICT probes each unique index a second time for every row.
        with contextlib.suppress(IntegrityError), connection.begin_nested():
            _insert_in_postgres(connection, table, rows, common)
            return {row[key] for row in rows}
    ending = f'ON CONFLICT DO NOTHING RETURNING "{key}"'
    return set(_insert_in_postgres(connection, table, rows, common, ending).scalars().all())


def _insert_new_in_sqlite(
    connection: Connection, table: Table, rows: Rows, common: Values, key: str
) -> set[str]:
    count = _insert_in_sqlite(connection, table, rows, common, "ON CONFLICT DO NOTHING")
    if count == len(rows):
        return {row[key] for row in rows}
    # executemany returns no rows, but the new ones have the highest rowids.
    added = f'SELECT "{key}" FROM "{table.name}" ORDER BY rowid DESC LIMIT ?'
    return set(connection.exec_driver_sql(added, (count,)).scalars())


def update_rows(
    connection: Connection,
    table: Table,
    rows: Rows,
    key: str = "id",
    *,
    common: Values = NOTHING,
    only_if: Guard | None = None,
) -> int:
    """Give each row its own values, and return how many changed. The caller holds the locks."""
    if not rows:
        return 0
    shared, varying = _split(rows, key)
    shared.update(common)
    guard, allowed = _guard_sql(connection, table, only_if)
    if varying.keys() == {key} and isinstance(rows[0][key], str):
        # As text, since building the statement would take longer than running it for a few rows.
        slot, packed = _slot(connection), _pack(connection, varying[key])
        slots = ", ".join(f'"{name}" = {slot}' for name in shared)
        listed = f'"{key}" {packed.form.operator} {packed.form.as_set.format(slot)}'
        sql = f'UPDATE "{table.name}" SET {slots} WHERE {listed}{guard}'
        return connection.exec_driver_sql(sql, (*shared.values(), packed.text, *allowed)).rowcount
    if is_postgres(connection):
        sent, parameters = _as_query(table, shared, varying)
        changed = (name for name in chain(shared, varying) if name != key)
        from_sent = ", ".join(f'"{name}" = sent."{name}"' for name in changed)
        sql = (
            f'UPDATE "{table.name}" SET {from_sent} FROM ({sent}) AS sent'
            f' WHERE "{table.name}"."{key}" = sent."{key}"{guard}'
        )
        return connection.exec_driver_sql(sql, (*parameters, *allowed)).rowcount
    keys = varying.pop(key)
    slots = ", ".join(f'"{name}" = ?' for name in chain(shared, varying))
    sql = f'UPDATE "{table.name}" SET {slots} WHERE "{key}" = ?{guard}'
    own = zip(*varying.values(), keys, strict=True)
    each = [(*shared.values(), *values, *allowed) for values in own]
    return connection.exec_driver_sql(sql, each).rowcount


def _pack(connection: Connection, values: list[Any]) -> Packed:
    return pack_for_postgres(values) if is_postgres(connection) else pack_for_sqlite(values)


def _slot(connection: Connection) -> str:
    return "%s" if is_postgres(connection) else "?"


def _guard_sql(
    connection: Connection, table: Table, guard: Guard | None
) -> tuple[str, Sequence[str]]:
    if guard is None:
        return "", ()
    column, allowed = guard
    slots = ", ".join([_slot(connection)] * len(allowed))
    # As in `unindexed`: the rows must be found by their keys.
    return f""" AND "{table.name}"."{column}" || '' IN ({slots})""", allowed


def _split(rows: Rows, key: str | None = None) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The value of each column in which the rows agree, and the values of each of the others.

    `key`, or else the first column, is always among the others, so that it counts the rows.
    """
    key = key or next(iter(rows[0]))
    shared, varying = {}, {}
    for name, first in rows[0].items():
        values = list(map(itemgetter(name), rows))
        if name != key and values[-1] == first and values.count(first) == len(values):
            shared[name] = first
        else:
            varying[name] = values
    return shared, varying


def _insert_into(table: Table, *groups: Mapping[str, Any]) -> str:
    columns = ", ".join(f'"{name}"' for name in chain(*groups))
    return f'INSERT INTO "{table.name}" ({columns})'


def _insert_in_postgres(
    connection: Connection, table: Table, rows: Rows, common: Values, ending: str = ""
) -> CursorResult[Any]:
    shared, varying = _split(rows)
    shared.update(common)
    source, parameters = _as_query(table, shared, varying)
    sql = f"{_insert_into(table, shared, varying)} {source} {ending}"
    return connection.exec_driver_sql(sql, parameters)


def _insert_in_sqlite(
    connection: Connection, table: Table, rows: Rows, common: Values, ending: str = ""
) -> int:
    """Returns how many went in."""
    whole = len(rows) - len(rows) % SQLITE_CHUNK
    count = _insert_chunks(connection, table, rows[:whole], common, ending) if whole else 0
    if rest := rows[whole:]:
        slots = ", ".join("?" * (len(common) + len(rest[0])))
        sql = f"{_insert_into(table, common, rest[0])} VALUES ({slots}) {ending}"
        parameters = [(*common.values(), *map(row.__getitem__, rest[0])) for row in rest]
        count += connection.exec_driver_sql(sql, parameters).rowcount
    return count


def _insert_chunks(
    connection: Connection, table: Table, rows: Rows, common: Values, ending: str
) -> int:
    shared, varying = _split(rows)
    shared.update(common)
    own = ", ".join("?" * len(varying))
    selected = ", ".join([*"?" * len(shared), "*"])
    values = ", ".join([f"({own})"] * SQLITE_CHUNK)
    # Without a WHERE, SQLite would read ON CONFLICT as the condition of a join.
    source = f"SELECT {selected} FROM (VALUES {values}) WHERE true"
    flat = list(chain.from_iterable(zip(*varying.values(), strict=True)))
    size = SQLITE_CHUNK * len(varying)
    chunks = [(*shared.values(), *flat[at : at + size]) for at in range(0, len(flat), size)]
    sql = f"{_insert_into(table, shared, varying)} {source} {ending}"
    return connection.exec_driver_sql(sql, chunks).rowcount


def _as_query(
    table: Table, shared: Mapping[str, Any], varying: Mapping[str, list[Any]]
) -> tuple[str, tuple[Any, ...]]:
    """A PostgreSQL SELECT that yields the rows, shared columns first, and its parameters."""
    selected = [f'%s::{_type_name(table, name)} AS "{name}"' for name in shared]
    selected += [f'"{name}"::{_type_name(table, name)} AS "{name}"' for name in varying]
    packed = [pack_for_postgres(values) for values in varying.values()]
    unpacked = ", ".join(column.form.as_rows.format("%s") for column in packed)
    names = ", ".join(f'"{name}"' for name in varying)
    source = f"ROWS FROM ({unpacked}) AS arrays({names})"
    parameters = (*shared.values(), *(column.text for column in packed))
    return f"SELECT {', '.join(selected)} FROM {source}", parameters


@cache
def _type_name(table: Table, column: str) -> str:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    return table.c[column].type.compile(dialect)
