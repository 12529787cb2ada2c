"""Teams, agents, routines and runs: the only part of schedules that firing imports."""
