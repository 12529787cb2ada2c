"""Commitments: what must happen on a schedule, with proof."""
