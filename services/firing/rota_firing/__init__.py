"""The firing worker: what is due, its delivery and its recovery."""
