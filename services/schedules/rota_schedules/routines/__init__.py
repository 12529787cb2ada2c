"""Routines: the schedules that Rota itself stores and fires."""
