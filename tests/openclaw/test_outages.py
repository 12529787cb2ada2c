from tests.openclaw.api import SLOW_SECONDS, body_of
from tests.openclaw.gateways.model import HOLD, REPLY
from tests.support.waiting import eventually

UNAVAILABLE = {"error": "gateway_disconnected", "code": "schedule_source_unavailable"}


def test_a_gateway_that_stops_answering_is_served_from_the_last_read(api, network):
    job = api.create()

    with network.stalled():
        assert job in api.listing()["schedules"]
        assert api.health()["reason"] == "stale_cache"

    api.wait_until_connected()


def test_the_gateway_is_killed_and_comes_back(api, ada, gateway, model, words):
    job = api.create()
    routine = api.fire_routine(ada, f"{words} {HOLD}")
    eventually(lambda: model.asked(words), SLOW_SECONDS)

    gateway.kill()
    try:
        api.wait_for_reason("stale_cache")
        assert api.health().items() >= {("ok", False), ("degraded", True)}
        assert job in api.listing()["schedules"]
        for reply in api.try_each_write(job).values():
            assert body_of(reply, 503) == UNAVAILABLE
        clerk = body_of(api.http.post("/api/agents", json={"name": "Clerk"}), 201)["agent"]
        assert api.finished_run(api.fire_routine(clerk, "File it"))["status"] == "succeeded"
    finally:
        gateway.start()

    api.wait_until_connected()
    assert api.get(job) == job
    # The Gateway resumes the turn by itself, so the model is asked once more and no more.
    eventually(lambda: len(model.asked(words)) == 2, SLOW_SECONDS)
    model.release()
    run = api.finished_run(routine)
    assert (run["status"], run["attempt"], run["summary"]) == ("succeeded", 1, REPLY)
    assert len(model.asked(words)) == 2
