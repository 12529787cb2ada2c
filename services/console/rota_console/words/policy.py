"""A routine's policy and the limits on its cadence, in words."""

from rota.api.schedules.v1.schedule_pb2 import Policy, Schedule
from rota_console.times import Times, exact_span
from rota_console.words import counted, money, sentence

LABELS = {
    "catch_up": "After downtime",
    "grace_ms": "Downtime to overlook",
    "overlap": "If the last run is still going",
    "skip_while_task_open": "If the last task is still open",
    "jitter_ms": "Start late by up to",
    "timeout_ms": "Time limit",
    "pickup_timeout_ms": "Wait for a runner",
    "max_attempts": "Attempts",
    "retry_delay_ms": "Wait before a retry",
    "halt_after_failures": "Halt after failures in a row",
    "daily_budget_cents": "Daily budget",
    "max_concurrent": "Runs at once",
    "max_queued": "Most queued runs",
    "run_budget_cents": "Budget of one run",
    "approval": "Ask before each run",
    "report": "Report to the inbox",
    "quiet_if": "No report if the summary is",
    "brief": "Hand over goals and tasks",
    "alert_after_failures": "Alert after failures in a row",
}
CHOICES = {
    "once": "Run once",
    "all": "Run every missed time",
    "skip": "Skip",
    "queue": "Queue one",
    "always": "Always",
    "summary": "If there is a summary",
    "never": "Never",
}
_ON_SKIP = {"next": "Moves to the next working day", "previous": "Moves to the working day before"}


def policy_in_words(policy: Policy) -> list[tuple[str, str]]:
    """The label and value of each key that is set."""
    return [
        (LABELS.get(field.name, field.name), _value(field.name, value))
        for field, value in policy.ListFields()
    ]


def _value(name: str, value: str | int) -> str:
    if isinstance(value, str):
        return value if name == "quiet_if" else CHOICES.get(value, value)
    if name == "skip_while_task_open":
        return "Skip" if value else "Run anyway"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if name.endswith("_ms"):
        return exact_span(value)
    if name == "halt_after_failures" and not value:
        return "Never"
    return money(value / 100) if name.endswith("_cents") else f"{value:,}"


def limits_in_words(schedule: Schedule, times: Times) -> list[tuple[str, str]]:
    """The label and value of each limit that is set."""
    calendar = schedule.calendar
    limits = {
        "Starts": schedule.start_at and sentence(times.moment(schedule.start_at)),
        "Ends": schedule.end_at and sentence(times.moment(schedule.end_at)),
        "Stops after": schedule.max_runs and counted(schedule.max_runs, "run"),
        "Only between": calendar.hours.replace("-", " and "),
        "Not on public holidays in": calendar.holidays,
        "Not on": ", ".join(_days(dates, times) for dates in calendar.skip_dates),
        "A skipped day's run": _ON_SKIP.get(calendar.on_skip),
    }
    return [(label, str(value)) for label, value in limits.items() if value]


def _days(dates: str, times: Times) -> str:
    first, _, last = dates.partition("/")
    return times.period(first, last) if last else times.short_day(first)
