"""Handing runs to the agents that do not pull them."""
