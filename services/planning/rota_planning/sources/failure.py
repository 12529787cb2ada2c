"""How a source fails, and the credentials whose absence is one way."""

import os

# For one HTTP request to a source.
REQUEST_SECONDS = 10


class SourceError(Exception):
    """Its text finishes a sentence about the source. API users see it: no address, no secret."""


def secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise SourceError(f"has no credential: set {variable} for the planning service")
    if not (value.isascii() and value.isprintable()):
        raise SourceError(f"has a credential that cannot be sent: check {variable}")
    return value
