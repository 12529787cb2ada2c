import time
from collections.abc import Generator

import grpc
from google.protobuf.field_mask_pb2 import FieldMask

from rota.api.inbox.v1 import message_service_pb2 as messages
from rota.api.inbox.v1.message_pb2 import Message
from rota.client._connection import Connection, is_passing, pause_after
from rota.client._methods import calling, listing, updating

CURSOR_HEADER = "x-rota-cursor"


class Messages:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.list = listing(
            connection,
            messages.ListMessagesRequest,
            messages.ListMessagesResponse,
            lambda page: page.items,
        )
        self.create = calling(
            connection,
            messages.CreateMessageRequest,
            messages.CreateMessageResponse,
            lambda made: made.message,
        )
        self.update = updating(Message, self._update)
        self.count_unread = calling(
            connection,
            messages.CountUnreadRequest,
            messages.CountUnreadResponse,
            lambda counts: counts,
        )
        self.mark_read = calling(
            connection,
            messages.MarkReadRequest,
            messages.MarkReadResponse,
            lambda done: done.marked,
        )

    def get(self, message_id: str) -> Message:
        request = messages.GetMessageRequest(message_id=message_id)
        return self._connection.call(request, messages.GetMessageResponse).message

    def watch(
        self, *, workspace_id: str = "", kind: str = "", team_id: str = "", cursor: str = ""
    ) -> Generator[messages.WatchMessagesResponse, None, None]:
        """New messages, from the first `next` on, with none lost when the server restarts.

        Raises `Unavailable` once the server has been away for the client's whole timeout.
        """
        request = messages.WatchMessagesRequest(
            workspace_id=workspace_id, kind=kind, team_id=team_id, cursor=cursor
        )
        failures, away_since = 0, time.monotonic()
        while True:
            stream = self._connection.open_stream(request, messages.WatchMessagesResponse)
            start = None
            try:
                start = dict(stream.initial_metadata() or ()).get(CURSOR_HEADER)
                request.cursor = start or request.cursor
                for event in stream:
                    request.cursor = event.cursor
                    yield event
            except grpc.RpcError as failure:
                error = self._connection.error_of(failure)
                too_long = not start and time.monotonic() - away_since > self._connection.timeout
                if too_long or not is_passing(error):
                    raise error from None
            finally:
                stream.cancel()
            if start:
                failures, away_since = 0, time.monotonic()
            time.sleep(pause_after(failures))
            failures += 1

    def _update(self, message_id: str, message: Message, mask: FieldMask) -> Message:
        request = messages.UpdateMessageRequest(
            message_id=message_id, message=message, update_mask=mask
        )
        return self._connection.call(request, messages.UpdateMessageResponse).message
