"""Messages between their rows and their protobuf forms."""

from typing import Any

from rota import inputs
from rota.api.inbox.v1.intake_service_pb2 import Posting
from rota.api.inbox.v1.message_pb2 import Links, Message
from rota_inbox.messages.rules import LINKS, fitted
from rota_inbox.tables import MessageRow


def to_row(posting: Posting, now: int) -> dict[str, Any]:
    """A new message's columns, but for its position."""
    body = fitted(posting.body, inputs.MAX_LONG_TEXT)
    return {
        "id": posting.id,
        "workspace_id": posting.workspace_id,
        "team_id": posting.team_id,
        "kind": posting.kind,
        "read": False,
        "archived": False,
        "created_at": now,
        "length": len(body),
        "sender_type": posting.sender_type,
        "sender_id": posting.sender_id or None,
        "recipient_id": posting.recipient_id or None,
        "subject": fitted(posting.subject, inputs.MAX_TITLE),
        "body": body,
        **{name: getattr(posting, name) or None for name in LINKS},
    }


def to_message(row: MessageRow) -> Message:
    message = Message(
        id=row.id,
        workspace_id=row.workspace_id,
        kind=row.kind,
        sender_type=row.sender_type,
        sender_id=row.sender_id,
        subject=row.subject,
        body=row.body,
        team_id=row.team_id or None,
        recipient_id=row.recipient_id,
        links=Links(**{name: getattr(row, name) for name in LINKS}),
        read=row.read,
        archived=row.archived,
    )
    message.created_at.FromMilliseconds(row.created_at)
    if row.read_at is not None:
        message.read_at.FromMilliseconds(row.read_at)
    if row.archived_at is not None:
        message.archived_at.FromMilliseconds(row.archived_at)
    return message
