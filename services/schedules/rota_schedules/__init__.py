"""The schedules service: teams, agents, routines and their runs."""
