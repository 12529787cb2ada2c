"""Statements over many rows at once.

On PostgreSQL a set travels as one JSON array for each column, or as one value where all its rows
agree: several times faster than a statement for each row. SQLite runs in this process, so there
`executemany` is the fast way. Rows are dicts with the same keys, holding only text, numbers,
booleans and None.
"""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import orjson
from sqlalchemy import (
    ColumnElement,
    Connection,
    CursorResult,
    Select,
    Table,
    Text,
    any_,
    cast,
    func,
    literal,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import IntegrityError

Rows = Sequence[Mapping[str, Any]]

# From this size on, hoping for no conflict saves more than a savepoint costs.
LARGE_SET = 100


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return postgresql.insert(table) if is_postgres(connection) else sqlite.insert(table)


def among(
    connection: Connection, column: ColumnElement[Any], values: Collection[str]
) -> ColumnElement[bool]:
    """`column IN values` as one parameter, so that the statement is compiled once."""
    packed = literal(_json(list(values)), Text)
    if is_postgres(connection):
        elements = func.json_array_elements_text(cast(packed, postgresql.JSON))
        return among_selected(connection, column, select(elements))
    return column.in_(select(func.json_each(packed).table_valued("value")))


def among_selected(
    connection: Connection, column: ColumnElement[Any], query: Select[Any]
) -> ColumnElement[bool]:
    """`column IN (query)`, in the form that runs the query first and then probes the index."""
    if is_postgres(connection):
        return column == any_(func.array(query.scalar_subquery()))
    return column.in_(query)


def insert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    if rows:
        _insert(connection, table, rows)


def insert_new_rows(connection: Connection, table: Table, rows: Rows, key: str = "id") -> set[str]:
    """Insert the rows that break no unique constraint, and return the `key` of each of those."""
    if not rows:
        return set()
    if not is_postgres(connection):
        return _insert_new_in_sqlite(connection, table, rows, key)
    if len(rows) >= LARGE_SET:
        # ON CONFLICT probes each unique index a second time for every row.
        with contextlib.suppress(IntegrityError), connection.begin_nested():
            _insert(connection, table, rows)
            return {row[key] for row in rows}
    inserted = _insert(connection, table, rows, f'ON CONFLICT DO NOTHING RETURNING "{key}"')
    return set(inserted.scalars().all())


def _insert_new_in_sqlite(connection: Connection, table: Table, rows: Rows, key: str) -> set[str]:
    count = _insert(connection, table, rows, "ON CONFLICT DO NOTHING").rowcount
    if count == len(rows):
        return {row[key] for row in rows}
    # executemany returns no rows, but the new ones have the highest rowids.
    added = f'SELECT "{key}" FROM "{table.name}" ORDER BY rowid DESC LIMIT ?'
    return set(connection.exec_driver_sql(added, (count,)).scalars())


def update_rows(connection: Connection, table: Table, rows: Rows, key: str = "id") -> None:
    """Give each row its own values. The caller holds their locks."""
    if not rows:
        return
    changed = [name for name in rows[0] if name != key]
    if is_postgres(connection):
        sent, parameters = _as_query(table, rows)
        assignments = ", ".join(f'"{name}" = sent."{name}"' for name in changed)
        sql = (
            f'UPDATE "{table.name}" SET {assignments} FROM ({sent}) AS sent'
            f' WHERE "{table.name}"."{key}" = sent."{key}"'
        )
        connection.exec_driver_sql(sql, parameters)
    else:
        assignments = ", ".join(f'"{name}" = ?' for name in changed)
        sql = f'UPDATE "{table.name}" SET {assignments} WHERE "{key}" = ?'
        connection.exec_driver_sql(sql, list(map(itemgetter(*changed, key), rows)))


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _insert(
    connection: Connection, table: Table, rows: Rows, ending: str = ""
) -> CursorResult[Any]:
    columns = ", ".join(f'"{name}"' for name in rows[0])
    parameters: Any
    if is_postgres(connection):
        source, parameters = _as_query(table, rows)
    else:
        source, parameters = _as_values(rows)
    sql = f'INSERT INTO "{table.name}" ({columns}) {source} {ending}'
    return connection.exec_driver_sql(sql, parameters)


def _columns(rows: Rows) -> dict[str, list[Any]]:
    return {name: list(map(itemgetter(name), rows)) for name in rows[0]}


def _as_values(rows: Rows) -> tuple[str, list[tuple[Any, ...]]]:
    """A SQLite VALUES clause, and each row's parameters. Binding None is slow, so it is spared."""
    columns = _columns(rows)
    bound = {name: values for name, values in columns.items() if values.count(None) < len(rows)}
    slots = ", ".join("?" if name in bound else "NULL" for name in columns)
    return f"VALUES ({slots})", list(zip(*bound.values(), strict=True))


def _as_query(table: Table, rows: Rows) -> tuple[str, tuple[Any, ...]]:
    """A PostgreSQL SELECT that yields the rows, and its parameters."""
    selected, shared, arrays = [], [], {}
    for name, values in _columns(rows).items():
        if values.count(values[0]) == len(values):
            selected.append(f'%s::{_type_name(table, name)} AS "{name}"')
            shared.append(values[0])
        else:
            selected.append(f'"{name}"::{_type_name(table, name)} AS "{name}"')
            arrays[f'"{name}"'] = _json(values)
    source = f"generate_series(1, {len(rows)})"
    if arrays:
        unpacked = ", ".join(["json_array_elements_text(%s::json)"] * len(arrays))
        source = f"ROWS FROM ({unpacked}) AS arrays({', '.join(arrays)})"
    return f"SELECT {', '.join(selected)} FROM {source}", (*shared, *arrays.values())


@cache
def _type_name(table: Table, column: str) -> str:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    return table.c[column].type.compile(dialect)
