"""Passing messages on to Slack, mail and the like, at least once."""
