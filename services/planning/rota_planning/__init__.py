"""The planning service: goals, tasks and commitments."""
