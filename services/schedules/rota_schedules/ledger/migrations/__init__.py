"""The ledger's Alembic revisions."""
