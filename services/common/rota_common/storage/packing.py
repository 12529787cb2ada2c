"""A list of values as one parameter, with the SQL that unpacks it."""

from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import orjson
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

SEPARATOR = "\x1f"


class Form(FunctionElement[str]):
    """The values as the right side of `operator`. A subquery of SQLAlchemy's is slow to build."""

    inherit_cache = True
    operator: ClassVar[str] = "= ANY"
    # `{}` stands for the parameter. The subquery keeps PostgreSQL from planning value by value.
    as_set: ClassVar[str]
    # A function that yields a row of text for each value.
    as_rows: ClassVar[str]


class _Joined(Form):
    inherit_cache = True
    as_rows = f"unnest(string_to_array({{}}, chr({ord(SEPARATOR)})))"
    as_set = f"((SELECT string_to_array({{}}, chr({ord(SEPARATOR)})))::text[])"


class _PostgresJson(Form):
    inherit_cache = True
    as_rows = "json_array_elements_text({}::json)"
    as_set = f"(ARRAY(SELECT {as_rows}))"


class _SqliteJson(Form):
    inherit_cache = True
    operator = "IN"
    as_rows = "json_each({})"
    as_set = f"(SELECT value FROM {as_rows})"


@compiles(Form)
def _compile(element: Form, compiler: SQLCompiler, **options: Any) -> str:
    return element.as_set.format(compiler.process(element.clauses, **options))


class Packed(NamedTuple):
    form: type[Form]
    text: str


def pack_for_sqlite(values: list[Any]) -> Packed:
    return Packed(_SqliteJson, orjson.dumps(values).decode())


def pack_for_postgres(values: list[Any]) -> Packed:
    """Ids and other plain texts are joined, which PostgreSQL reads three times as fast as JSON."""
    with suppress(TypeError):
        joined = SEPARATOR.join(values)
        # It would split an empty text into no values.
        if joined and joined.count(SEPARATOR) == len(values) - 1:
            return Packed(_Joined, joined)
    return Packed(_PostgresJson, orjson.dumps(values).decode())
