"""When a new round of the sweep begins. In each round, every measured goal is swept once."""

from dataclasses import dataclass

from rota.clock import MINUTE


@dataclass(frozen=True, slots=True)
class Round:
    # When it was meant to start, which the next one counts from.
    due_at: int
    started_at: int


def round_at(last: Round, period: int, now: int) -> Round:
    """The round that a tick belongs to.

    A tick that comes a little early starts the next round, or jitter would skip every other one.
    That round still counts from when it was due, so more ticks never mean more rounds.
    """
    due_at = last.due_at + period
    half_a_tick = min(period, MINUTE) // 2
    if now < due_at - half_a_tick:
        return last
    return Round(max(due_at, now), now)
