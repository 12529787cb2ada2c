"""An attempt's outcome as an agent writes it: `complete`'s body, in JSON."""

import json

from google.protobuf.json_format import ParseDict, ParseError

from rota.api.schedules.v1.run_service_pb2 import CompleteRunRequest
from rota.errors import InvalidBody
from rota.inputs import MAX_BODY_BYTES

_LONGEST_CAUSE = 300


def read_outcome(body: bytes) -> CompleteRunRequest:
    """The fields as they were written. A refusal's text goes after the name of what was read."""
    if len(body) > MAX_BODY_BYTES:
        raise InvalidBody("is larger than the limit of 2 MB")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidBody(f"is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidBody("must be a JSON object")
    # Whoever reports the outcome knows the run, and a receiver may use these names for its own.
    for name in ("id", "leaseToken"):
        fields.pop(name, None)
    if fields.get("status") is not None:
        fields["status"] = str(fields["status"]).strip().lower()
    try:
        return ParseDict(fields, CompleteRunRequest(), ignore_unknown_fields=True)
    except ParseError as error:
        raise InvalidBody(f"has a bad field: {ascii(str(error))[1:-1][:_LONGEST_CAUSE]}") from None
