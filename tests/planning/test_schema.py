from dataclasses import fields

from rota_planning import tables
from rota_planning.tasks.task import Task
from tests.support.schema import schema_differences


async def test_the_migrations_make_the_declared_tables(database):
    assert await database.read(schema_differences, tables.metadata) == []


def test_a_task_has_the_columns_of_its_row_in_order():
    assert [field.name for field in fields(Task)] == tables.tasks.c.keys()
