"""Periods, deadlines, verdicts and streaks. Time and proof are passed in."""
