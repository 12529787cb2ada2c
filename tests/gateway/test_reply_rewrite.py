"""The Lua rewrite of each method's reply, against `to_json`."""

import json

import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given, settings
from hypothesis import strategies as st

from rota.api.inbox.v1.message_pb2 import Message
from rota.api.schedules.v1.schedule_pb2 import Schedule
from rota.wire_json import to_json
from rota_gateway.routes import routes, rpc_path
from tests.gateway.strategies import messages

# The methods that return the same fields are rewritten alike.
SHAPES = {
    (*((field.name, field.message_type) for field in route.method.output_type.fields),): route
    for route in routes()
}


@pytest.mark.parametrize("route", SHAPES.values(), ids=lambda route: route.method.name)
@settings(max_examples=20)
@given(data=st.data())
def test_the_rewrite_gives_what_to_json_gives(lua, route, data):
    message = data.draw(messages(route.method.output_type))
    printed = MessageToDict(message, always_print_fields_with_no_presence=True)
    text = json.dumps(printed, separators=(",", ":"), ensure_ascii=data.draw(st.booleans()))
    expected = to_json(message)
    if route.reply_field:
        expected = expected.get(route.reply_field.json_name)
    assert json.loads(lua.reply(rpc_path(route.method), text.encode())) == expected


def test_instants_under_api_are_numbers_and_only_marked_fields_are_null():
    record = to_json(Schedule(last_run_at=1_798_000_000_000))
    assert record["lastRunAt"] == 1_798_000_000_000
    assert (record["nextRunAt"], record["agentId"]) == (None, "")
    assert "label" not in record


def test_team_id_is_null_only_on_routines():
    assert to_json(Schedule(target="agent"))["teamId"] is None
    assert "teamId" not in to_json(Schedule())


def test_under_v1_every_unset_field_is_null():
    record = to_json(Message(created_at={"seconds": 86_400}))
    assert record["createdAt"] == "1970-01-02T00:00:00Z"
    assert (record["readAt"], record["teamId"], record["read"]) == (None, None, False)


def test_whole_numbers_in_a_template_stay_whole():
    record = to_json(Schedule(task_template={"priority": 3}))
    assert json.dumps(record["taskTemplate"]) == '{"priority": 3}'
