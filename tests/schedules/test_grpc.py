"""The same flows as native gRPC, through the gateway's port."""

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from rota.api.schedules.v1 import run_service_pb2 as runs_api
from rota.api.schedules.v1 import schedule_service_pb2 as api_pb
from rota.api.schedules.v1.run_service_pb2_grpc import RunServiceStub
from rota.api.schedules.v1.schedule_service_pb2_grpc import ScheduleServiceStub
from tests.schedules.api import LATER, RARELY, ROUTINE


@pytest.fixture
def schedules(stack):
    return ScheduleServiceStub(stack.channel)


def create(**fields):
    return api_pb.CreateScheduleRequest(**ROUTINE | {"cron_spec": RARELY} | fields)


def failure(method, request):
    with pytest.raises(grpc.RpcError) as raised:
        method(request)
    info = error_details_pb2.ErrorInfo()
    rpc_status.from_call(raised.value).details[0].Unpack(info)
    return raised.value.code().name, info.reason


def test_a_routines_whole_life(stack, api, schedules):
    agent, runs = api.agent(delivery="pull"), RunServiceStub(stack.channel)
    made = schedules.CreateSchedule(create(agent_id=agent, label="Old", policy={"max_attempts": 2}))
    key = made.schedule.id
    mask = {"paths": ["label", "policy.overlap"]}
    patch = {"cron_spec": "ignored", "policy": {"overlap": "queue"}}
    request = api_pb.UpdateScheduleRequest(id=key, patch=patch, update_mask=mask)
    changed = schedules.UpdateSchedule(request).schedule
    assert (changed.HasField("label"), changed.cron_spec) == (False, RARELY)
    assert (changed.policy.overlap, changed.policy.max_attempts) == ("queue", 2)

    assert schedules.RunSchedule(api_pb.RunScheduleRequest(id=key)).ok
    work = runs.ClaimRun(runs_api.ClaimRunRequest(agent_id=agent, wait_ms=30_000)).assignment
    lease = {"id": work.run_id, "lease_token": work.lease_token}
    assert runs.HeartbeatRun(runs_api.HeartbeatRunRequest(**lease)).lease_expires_at
    runs.CompleteRun(runs_api.CompleteRunRequest(**lease, status="succeeded"))
    lost = failure(runs.HeartbeatRun, runs_api.HeartbeatRunRequest(**lease))
    assert lost == ("FAILED_PRECONDITION", "LEASE_LOST")
    (run,) = schedules.ListScheduleRuns(api_pb.ListScheduleRunsRequest(id=key)).runs
    assert (run.status, run.task.status) == ("succeeded", "done")

    schedules.UpdateSchedule(api_pb.UpdateScheduleRequest(id=key, action="pause"))
    refused = failure(schedules.RunSchedule, api_pb.RunScheduleRequest(id=key))
    assert refused == ("FAILED_PRECONDITION", "ILLEGAL_SCHEDULE_TRANSITION")
    assert schedules.DeleteSchedule(api_pb.DeleteScheduleRequest(id=key)).ok
    gone = failure(schedules.GetSchedule, api_pb.GetScheduleRequest(id=key))
    assert gone == ("NOT_FOUND", "UNKNOWN_SCHEDULE")


def test_each_refusal_of_a_create(api, ada, schedules):
    job = {"source": "openclaw-gateway-cron", "cron_spec": "0 9 * * *", "label": "L"}
    taken = api.task(scheduledBy="other")
    for fields, expected in [
        ({"cron_spec": ""}, ("INVALID_ARGUMENT", "INVALID_BODY")),
        ({"cron_spec": "* * *"}, ("INVALID_ARGUMENT", "INVALID_CRON_SPEC")),
        ({"team_id": "other"}, ("INVALID_ARGUMENT", "INVALID_ROUTINE_TARGET")),
        ({"team_task_id": taken}, ("INVALID_ARGUMENT", "BOUND_RECURRING_SCHEDULE")),
        ({"team_task_id": taken, "cron_spec": LATER}, ("ALREADY_EXISTS", "DUPLICATE_FIRING_OWNER")),
        (job, ("INVALID_ARGUMENT", "TEAM_TASK_DOMAIN_VIOLATION")),
        (job | {"domain": "runtime-own-life"}, ("UNAVAILABLE", "SCHEDULE_SOURCE_UNAVAILABLE")),
    ]:
        assert failure(schedules.CreateSchedule, create(agent_id=ada, **fields)) == expected


def test_a_list_with_no_limit_is_a_page_of_500(api, ada, schedules):
    batch = api_pb.BatchCreateSchedulesRequest(schedules=[create(agent_id=ada)] * 501)
    schedules.BatchCreateSchedules(batch)
    page = schedules.ListSchedules(api_pb.ListSchedulesRequest(workspace_id=api.workspace))
    assert (len(page.schedules), bool(page.next_page_token)) == (500, True)
