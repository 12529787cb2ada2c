"""Comparing a migrated database with the tables that the code declares."""

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import CheckConstraint, inspect


def schema_differences(connection, metadata):
    differences = compare_metadata(MigrationContext.configure(connection), metadata)
    for table in metadata.tables.values():
        declared = {rule.name for rule in table.constraints if isinstance(rule, CheckConstraint)}
        stored = {rule["name"] for rule in inspect(connection).get_check_constraints(table.name)}
        differences.extend(declared ^ stored)
    return differences
