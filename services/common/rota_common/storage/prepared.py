"""A query that is read so often that planning it would cost PostgreSQL more than running it."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, ScalarSelect, Select, select

# In `Connection.info`: the connection has a PostgreSQL session to itself.
OWN_SESSION = "own_session"

# A plan that is made while a table is tiny must still do once it is large.
_BEGIN_ON_INDEXES = (
    "BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;"
    " SET LOCAL enable_sort = off"
)


def least(column: ColumnElement[int], *conditions: ColumnElement[bool]) -> ScalarSelect[int]:
    """Its `min`, in the form that reads only the head of an index whatever the statistics say."""
    found = select(column).where(column.is_not(None), *conditions)
    return found.order_by(column).limit(1).scalar_subquery()


class PreparedRead:
    """One row, with no parameters. Behind a pooler, and on SQLite, it is a plain read."""

    def __init__(self, name: str, query: Select[*tuple[Any, ...]]) -> None:
        self._name = name
        self._query = query

    def one(self, connection: Connection) -> Row[*tuple[Any, ...]]:
        if not connection.info.get(OWN_SESSION):
            return connection.execute(self._query).one()
        if self not in connection.info:
            sql = self._query.compile(connection, compile_kwargs={"literal_binds": True})
            connection.exec_driver_sql(f"PREPARE {self._name} AS {sql}")
            connection.info[self] = True
        # Any execution may plan it anew, so each needs the settings.
        connection.exec_driver_sql(_BEGIN_ON_INDEXES)
        row = connection.exec_driver_sql(f"EXECUTE {self._name}").one()
        connection.exec_driver_sql("COMMIT")
        return row
