"""Addresses inside the console."""

from urllib.parse import quote, urlencode

from rota_console.cookies import ROOT


def link(*segments: object, **query: object) -> str:
    path = "/".join([ROOT, *(quote(str(segment), safe=":") for segment in segments)])
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path
