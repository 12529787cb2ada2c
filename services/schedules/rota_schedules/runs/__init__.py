"""Runs as callers see them, and the protocol of runners."""
