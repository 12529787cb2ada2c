"""All that the console remembers is in the browser, so any replica can serve any request."""

import hashlib
import hmac
import re
import secrets
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

from rota.errors import Forbidden

ROOT = "/console"
LIFETIME_SECONDS = 30 * 24 * 3600
# What a header can carry. No real key is anything else.
KEY_FORM = re.compile(r"[!-~]{1,512}")


class Cookies:
    def __init__(self, request: Request) -> None:
        self._request = request
        # Browsers share cookies between ports, and stacks run side by side.
        port = re.search(r":([0-9]+)$", request.headers.get("host", ""))
        self._suffix = f"_{port[1]}" if port else ""
        self._changes: dict[str, str] = {}

    def get(self, name: str) -> str:
        sent = unquote(self._request.cookies.get(self._full_name(name), ""))
        return self._changes.get(name, sent)

    def set(self, name: str, value: str) -> None:
        """An empty value removes the cookie."""
        self._changes[name] = value

    def take(self, name: str) -> str:
        value = self.get(name)
        if value:
            self.set(name, "")
        return value

    @property
    def key(self) -> str:
        key = self.get("key")
        return key if KEY_FORM.fullmatch(key) else ""

    def form_token(self) -> str:
        """Signed by the key, so that planting a cookie is not enough to forge one."""
        if not self.get("browser"):
            self.set("browser", secrets.token_urlsafe(24))
        return hmac.new(self.key.encode(), self.get("browser").encode(), hashlib.sha256).hexdigest()

    def check_form(self, token: str) -> None:
        own_page = self._request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if not (own_page and hmac.compare_digest(token.encode(), self.form_token().encode())):
            raise Forbidden(
                "This form is out of date or came from another site, so nothing was changed. "
                "Go back, reload the page and send it again"
            )

    def write_to(self, response: Response) -> None:
        headers = self._request.headers
        # TLS that ends in front of the gateway shows only in the origin.
        schemes = (headers.get("x-forwarded-proto", ""), headers.get("origin", ""))
        for name, value in self._changes.items():
            response.set_cookie(
                self._full_name(name),
                quote(value, safe=""),
                max_age=LIFETIME_SECONDS if value else 0,
                path=ROOT,
                secure=any(scheme.startswith("https") for scheme in schemes),
                httponly=True,
                samesite="lax",
            )

    def _full_name(self, name: str) -> str:
        return f"rota_{name}{self._suffix}"
