import socket
import time

import pytest

from rota import errors
from rota.api.planning.v1.goal_pb2 import Metric
from rota.api.planning.v1.task_service_pb2 import ListTasksRequest, ListTasksResponse
from rota.api.schedules.v1.schedule_pb2 import Policy
from rota.client import Client
from tests.support.commands import NEVER_SOON
from tests.support.postgres import free_port


def test_an_update_changes_what_it_names_and_none_clears(client, workspace):
    task = client.tasks.create(
        title="Write", description="Soon", due_on="2031-01-01", priority=3, workspace_id=workspace
    )

    changed = client.tasks.update(task.id, due_on=None, priority=0)

    assert (changed.description, changed.HasField("due_on"), changed.priority) == ("Soon", False, 0)


def test_nested_fields_are_merged_key_by_key(client, agent, workspace):
    routine = client.routines.create(
        cron_spec=NEVER_SOON,
        agent_id=agent,
        policy=Policy(max_attempts=3, overlap="queue"),
        task_template={"description": "Look", "repo": "rota"},
    )
    goal = client.goals.create(
        title="Readers",
        starts_on="2020-01-01",
        ends_on="2099-01-01",
        metric=Metric(source="manual", unit="readers", target=10),
        workspace_id=workspace,
    )

    client.routines.update(
        routine.id, policy={"overlap": None, "jitter_ms": 5}, task_template={"repo": "other"}
    )

    stored = client.routines.get(routine.id)
    assert stored.policy == Policy(max_attempts=3, jitter_ms=5)
    assert (stored.description, stored.task_template["repo"]) == ("Look", "other")
    assert client.goals.update(goal.id, metric=Metric(target=20)).metric.unit == "readers"


def test_a_list_goes_through_every_page_unless_limited(client, workspace):
    # Together they pass gRPC's 4 MB, so the server has to end a page early.
    for number in range(15):
        client.tasks.create(title=f"{number}", description="語" * 100_000, workspace_id=workspace)

    pages = list(client.pages(ListTasksRequest(workspace_id=workspace), ListTasksResponse))
    titles = [task.title for task in client.tasks.list(workspace_id=workspace)]

    assert len(pages) > 1
    assert titles == [str(number) for number in range(15)]
    assert len(list(client.tasks.list(workspace_id=workspace, limit=2))) == 2


def test_a_refusal_is_the_error_class_of_its_code(client, agent):
    with pytest.raises(errors.InvalidCronSpec, match="minute must be 0 to 59"):
        client.routines.create(cron_spec="61 * * * *", agent_id=agent)
    with pytest.raises(errors.UnknownSchedule):
        client.routines.get("clawboo-routine:nothing")
    with pytest.raises(errors.AlreadyExists):
        client.agents.create(id=agent, name="Again")


def test_a_runner_can_be_written_with_the_client(client, agent):
    routine = client.routines.create(cron_spec=NEVER_SOON, agent_id=agent, label="Sweep")
    assert client.runs.claim(agent_id=agent) is None
    client.runs.create(schedule_id=routine.id)

    work = client.runs.claim(agent_id=agent, wait_ms=30_000)
    lease = {"id": work.run_id, "lease_token": work.lease_token}

    assert client.runs.heartbeat(**lease) >= work.lease_expires_at
    assert client.runs.complete(**lease, status="succeeded", summary="Swept").summary == "Swept"


def test_an_absent_server_is_unavailable():
    url = f"http://127.0.0.1:{free_port()}"
    with Client(url, retries=1) as client, pytest.raises(errors.Unavailable, match=url):
        client.teams.get("any")


def test_a_silent_server_meets_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        started = time.monotonic()
        with Client(f"127.0.0.1:{silent.getsockname()[1]}", timeout=0.3) as client:
            with pytest.raises(errors.Unavailable):
                client.teams.get("any")
            assert time.monotonic() - started < 15  # gRPC's own limit on connecting is 20 s.


@pytest.mark.parametrize("url", ["ftp://host", "http://", "http://host/api", "http://host:port"])
def test_a_url_that_is_no_gateway_is_refused(url):
    with pytest.raises(errors.InvalidBody, match="http://HOST"):
        Client(url)
