"""What the inbox is told: a subject and a body for each alert."""

from rota.clock import DAY
from rota_planning.commitments.rules.judging import Sources, awaited
from rota_planning.commitments.rules.model import Book, Occurrence

# A commitment that is entered long after it started must not bury the inbox.
BACKDATED_ALERTS_FOR = 31 * DAY
FEED_ALERT_AFTER = DAY

Alert = tuple[str, str]


def new_misses(book: Book, title: str, created_at: int) -> list[Alert]:
    """Marks each as alerted, so that a day which is undone or judged again is told of once."""
    alerts = []
    for occurrence in book.opened():
        if occurrence.status == "missed" and not occurrence.alerted:
            occurrence.alerted = True
            if occurrence.due_at >= created_at - BACKDATED_ALERTS_FOR:
                alerts.append(_miss(occurrence, title))
    return alerts


def _miss(occurrence: Occurrence, title: str) -> Alert:
    lines = [f'"{title}" was due on {occurrence.due_on}. Not done:']
    for duty in occurrence.duties:
        if duty.status == "late":
            causes = {
                "manual": "",
                "routine": f" (no succeeded run of {duty.item.source})",
                "news_feed": f" (no post in the feed {duty.item.source})",
            }
            lines.append(f"- {duty.item.label}{causes[duty.item.proof]}")
    return f"Missed on {occurrence.due_on}: {title}", "\n".join(lines)


def long_outage(book: Book, title: str, sources: Sources, now: int) -> Alert | None:
    """An unreadable feed causes no miss, so without this it would silence the commitment."""
    unknown = {duty.item.source or "" for duty in awaited(book) if duty.status == "unknown"}
    states = [sources.feed_state(feed) for feed in sorted(unknown)]
    causes = [
        state.error or ""
        for state in states
        if state.failing_since is not None and now - state.failing_since >= FEED_ALERT_AFTER
    ]
    if not causes:
        return None
    return f"Cannot be checked: {title}", "\n".join([*causes, "No day is missed meanwhile."])
