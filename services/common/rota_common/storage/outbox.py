"""Effects on other services, written in the transaction that causes them.

A row is one protobuf message. It stays until `rota_common.storage.relay` has had it acknowledged.
"""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.message import Message
from sqlalchemy import Connection, Index, ScalarSelect, delete, func, select, update
from sqlmodel import SQLModel

from rota_common.ids import new_id
from rota_common.storage.columns import big_column, id_column, table_of, text_column
from rota_common.storage.prepared import least
from rota_common.storage.sets import among, insert_rows

_WATCHER = "outbox_entries"


class OutboxColumns(SQLModel):
    """Each sending service subclasses this as its table `outbox`."""

    id: str = id_column(primary_key=True)
    kind: str = id_column()
    # Base64, so that a set of rows can travel as text.
    payload: str = text_column()
    send_at: int = big_column()


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    message: Message


def workspace_of_entry(kind: str, payload: str) -> str:
    """Every kind of entry has a `workspace_id`."""
    descriptor = descriptor_pool.Default().FindMessageTypeByName(kind)
    message: Any = message_factory.GetMessageClass(descriptor).FromString(base64.b64decode(payload))
    return str(message.workspace_id)


class Outbox:
    def __init__(self, model: type[OutboxColumns]) -> None:
        self._table = table_of(model)
        Index("outbox_due", self._table.c.kind, self._table.c.send_at)

    def add(self, connection: Connection, messages: Sequence[Message], now: int) -> None:
        entries = [Entry(new_id(), message) for message in messages]
        watched, head_start = connection.info.get(_WATCHER, ([], 0))
        rows = [
            {
                "id": entry.id,
                "kind": entry.message.DESCRIPTOR.full_name,
                "payload": base64.b64encode(entry.message.SerializeToString()).decode(),
                "send_at": now + head_start,
            }
            for entry in entries
        ]
        insert_rows(connection, self._table, rows)
        watched.extend(entries)

    @contextmanager
    def watching(self, connection: Connection, head_start: int = 0) -> Iterator[list[Entry]]:
        """Collects what is added inside the block. Others leave it to the caller for that long."""
        info = connection.info
        entries: list[Entry] = []
        info[_WATCHER] = entries, head_start
        try:
            yield entries
        finally:
            info.pop(_WATCHER, None)

    def next_send_at(self, kind: type[Message]) -> ScalarSelect[int]:
        table = self._table
        return least(table.c.send_at, table.c.kind == kind.DESCRIPTOR.full_name)

    def has_older(
        self, connection: Connection, kind: type[Message], than_id: str, send_by: int
    ) -> bool:
        """Whether an entry from before that id was made is still to be sent by that time."""
        table = self._table
        older = select(table.c.id).where(
            table.c.kind == kind.DESCRIPTOR.full_name,
            table.c.send_at <= send_by,
            table.c.id < than_id,
        )
        return connection.execute(older.limit(1)).first() is not None

    def lease(
        self, connection: Connection, kind: type[Message], now: int, until: int, limit: int
    ) -> list[Entry]:
        table = self._table
        due = (
            select(table.c.id, table.c.payload)
            .where(table.c.kind == kind.DESCRIPTOR.full_name, table.c.send_at <= now)
            .order_by(table.c.send_at, table.c.id)
            .limit(limit)
            .with_for_update(skip_locked=True)
        )
        entries = [
            Entry(row.id, kind.FromString(base64.b64decode(row.payload)))
            for row in connection.execute(due)
        ]
        self.postpone(connection, entries, until)
        return entries

    def postpone(self, connection: Connection, entries: Sequence[Entry], until: int) -> None:
        if entries:
            listed = among(connection, self._table.c.id, [entry.id for entry in entries])
            connection.execute(update(self._table).where(listed).values(send_at=until))

    def send_now(self, connection: Connection, now: int) -> None:
        """For entries that were put off by a clock that has since been set back."""
        later = update(self._table).where(self._table.c.send_at > now)
        connection.execute(later.values(send_at=now))

    def remove(self, connection: Connection, entries: Sequence[Entry]) -> None:
        listed = among(connection, self._table.c.id, [entry.id for entry in entries])
        connection.execute(delete(self._table).where(listed))

    def depth(self, connection: Connection) -> int:
        return connection.execute(select(func.count()).select_from(self._table)).scalar_one()
