"""Time that moves only when a test moves it."""

from datetime import datetime

from rota.clock import to_instant


def at(iso):
    return to_instant(datetime.fromisoformat(iso))


class FakeClock:
    def __init__(self, start="2031-01-15T08:00:00Z"):
        self.now = at(start)

    def __call__(self):
        return self.now

    def advance(self, milliseconds):
        self.now += milliseconds

    def set(self, iso):
        self.now = at(iso)
