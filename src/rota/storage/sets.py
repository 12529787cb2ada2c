"""Statements over many rows at once.

On PostgreSQL a set travels as one JSON parameter, which is several times faster than a statement
for each row. SQLite runs in this process, so there `executemany` is the fast way.
Rows are dicts with the same keys, holding only text, numbers, booleans and None.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import orjson
from sqlalchemy import (
    ColumnElement,
    Connection,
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

Rows = Sequence[Mapping[str, Any]]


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
        _execute(connection, _insert_sql(is_postgres(connection), table, tuple(rows[0])), rows)


def insert_new_rows(connection: Connection, table: Table, rows: Rows, key: str = "id") -> set[str]:
    """Insert the rows that break no unique constraint, and return the `key` of each of those."""
    if not rows:
        return set()
    sql = _insert_sql(is_postgres(connection), table, tuple(rows[0])) + " ON CONFLICT DO NOTHING"
    if is_postgres(connection):
        return set(_execute(connection, f'{sql} RETURNING "{key}"', rows).scalars())
    # SQLite's executemany returns no rows, but new ones have the highest rowids.
    last = connection.exec_driver_sql(f'SELECT max(rowid) FROM "{table.name}"').scalar()
    if _execute(connection, sql, rows).rowcount == len(rows):
        return {row[key] for row in rows}
    added = f'SELECT "{key}" FROM "{table.name}" WHERE rowid > ?'
    return set(connection.exec_driver_sql(added, (last or 0,)).scalars())


def update_rows(connection: Connection, table: Table, rows: Rows, key: str = "id") -> None:
    """Give each row its own values. The caller holds their locks."""
    if not rows:
        return
    changed = tuple(name for name in rows[0] if name != key)
    if is_postgres(connection):
        assignments = ", ".join(f'"{name}" = sent."{name}"' for name in changed)
        sql = (
            f'UPDATE "{table.name}" SET {assignments} FROM {_records(table, (key, *changed))}'
            f' WHERE "{table.name}"."{key}" = sent."{key}"'
        )
        connection.exec_driver_sql(sql, (_json(rows),))
    else:
        assignments = ", ".join(f'"{name}" = ?' for name in changed)
        sql = f'UPDATE "{table.name}" SET {assignments} WHERE "{key}" = ?'
        connection.exec_driver_sql(sql, list(map(itemgetter(*changed, key), rows)))


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _execute(connection: Connection, sql: str, rows: Rows) -> Any:
    if is_postgres(connection):
        return connection.exec_driver_sql(sql, (_json(rows),))
    return connection.exec_driver_sql(sql, list(map(itemgetter(*rows[0]), rows)))


@cache
def _records(table: Table, names: tuple[str, ...]) -> str:
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    columns = ", ".join(f'"{name}" {table.c[name].type.compile(dialect)}' for name in names)
    return f"json_to_recordset(%s::json) AS sent({columns})"


@cache
def _insert_sql(postgres: bool, table: Table, names: tuple[str, ...]) -> str:
    columns = ", ".join(f'"{name}"' for name in names)
    if postgres:
        return f'INSERT INTO "{table.name}" ({columns}) SELECT * FROM {_records(table, names)}'
    return f'INSERT INTO "{table.name}" ({columns}) VALUES ({", ".join("?" * len(names))})'
