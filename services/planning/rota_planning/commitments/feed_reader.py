"""Fetching and parsing one RSS or Atom feed. A feed's URL may hold a token, so no error has it."""

import asyncio
import calendar
import hashlib
import io
from typing import Any

from rota import inputs
from rota.clock import SECOND
from rota_planning.commitments.rules.model import Proof
from rota_planning.commitments.rules.terms import MAX_URL, is_web_address

DEADLINE_SECONDS = 10.0
MAX_BYTES = 10 * 1024 * 1024
HEADERS = {
    "Accept": "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.1",
    "User-Agent": "Rota",
}


class UnreadableFeed(Exception):
    """Its text finishes the sentence "The feed … cannot be read: "."""


async def read_posts(url: str) -> list[Proof]:
    # httpx and feedparser are slow to import, and most installations have no feed.
    import httpx

    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            document, headers = await _download(url)
    except TimeoutError:
        raise UnreadableFeed(f"no whole answer in {DEADLINE_SECONDS:g} seconds") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnreadableFeed(f"the request failed ({type(error).__name__})") from None
    return await asyncio.to_thread(parse_posts, document, headers)


async def _download(url: str) -> tuple[bytes, dict[str, str]]:
    import httpx

    # Building a client reads the certificate store.
    client = await asyncio.to_thread(
        httpx.AsyncClient, headers=HEADERS, follow_redirects=True, timeout=None
    )
    async with client, client.stream("GET", url) as response:
        if not response.is_success:
            raise UnreadableFeed(f"it answered HTTP {response.status_code}")
        document = bytearray()
        async for chunk in response.aiter_bytes():
            document += chunk
            if len(document) > MAX_BYTES:
                raise UnreadableFeed("it is larger than the limit of 10 MB")
    # Relative links are resolved against this, and shown to callers.
    base = response.url.copy_with(userinfo=b"", raw_path=b"/")
    content_type = response.headers.get("content-type", "application/xml")
    return bytes(document), {"content-type": content_type, "content-location": str(base)}


def parse_posts(document: bytes, headers: dict[str, str]) -> list[Proof]:
    import feedparser

    # Given bytes, feedparser would first try them as a file's name.
    feed = feedparser.parse(io.BytesIO(document), response_headers=headers, sanitize_html=False)
    if not feed.get("version"):
        raise UnreadableFeed("it is neither RSS nor Atom")
    only_mislabelled = isinstance(
        feed.get("bozo_exception"), feedparser.ThingsNobodyCaresAboutButMe
    )
    if feed.bozo and not only_mislabelled and not feed.entries:
        raise UnreadableFeed("its XML is broken")
    posts = [post for entry in feed.entries if (post := _post(entry))]
    if feed.entries and not posts:
        raise UnreadableFeed("none of its posts has a date")
    return posts


def _post(entry: Any) -> Proof | None:
    fields = dict(entry)
    published = fields.get("published_parsed") or fields.get("updated_parsed")
    if published is None:
        return None
    published_at = calendar.timegm(published) * SECOND
    title, link = entry.get("title", ""), entry.get("link", "")
    identity = entry.get("id") or f"{link} {published_at} {'' if link else title}"
    return Proof(
        done_at=published_at,
        title=title.replace("\0", "")[: inputs.MAX_TITLE] or None,
        url=link if len(link) <= MAX_URL and is_web_address(link) else None,
        post_id=hashlib.sha256(identity.encode()).hexdigest()[:32],
    )
