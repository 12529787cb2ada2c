"""Migrations of the planning database."""

# Puts these on `rota_planning.tables.metadata`, or a drafted migration would drop them.
import rota_planning.commitments.tables  # noqa: F401
