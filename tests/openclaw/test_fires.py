"""The Gateway fires its own jobs, and Rota shows what came of it."""

from concurrent.futures import ThreadPoolExecutor

from rota.clock import SECOND, system_clock, to_datetime
from tests.openclaw.api import SLOW_SECONDS, body_of, refusal
from tests.openclaw.gateways.model import FAIL, HOLD, REPLY
from tests.support.waiting import eventually


def test_a_one_shot_fires_once_and_stays_on_record(api, model, words):
    due = system_clock() + 3 * SECOND
    job = api.create(cronSpec=f"once@{to_datetime(due).isoformat()}", label=words)

    run = api.finished_run(job)

    assert (run["status"], run["error"], run["summary"]) == ("succeeded", None, REPLY)
    assert (run["trigger"], run["taskId"], run["task"]) == ("schedule", None, None)
    assert due <= run["firedAt"] <= run["finishedAt"]
    eventually(lambda: api.get(job).get("lastRunAt"))
    assert api.get(job)["nextRunAt"] is None
    assert len(model.asked(words)) == 1


def test_run_now_shows_as_running_and_keeps_the_next_fire(api, model, words):
    job = api.create(payload={"kind": "agentTurn", "message": f"{words} {HOLD}"})

    assert body_of(api.try_run(job, requestId=words), 202) == {"ok": True}
    eventually(lambda: model.asked(words), SLOW_SECONDS)

    assert api.get(job)["status"] == "running"
    assert [(run["status"], run["finishedAt"]) for run in api.runs(job)] == [("running", None)]
    assert body_of(api.try_run(job, requestId=words), 202) == {"ok": True}
    assert body_of(api.try_run(job), 409)["error"] == "Illegal schedule transition running → queued"
    model.release()
    assert api.finished_run(job)["trigger"] == "manual"
    eventually(lambda: api.get(job)["status"] == "idle")
    assert api.get(job)["nextRunAt"] == job["nextRunAt"]


def test_a_failure_shows_on_the_job_and_first_in_its_history(api, words):
    job = api.create(label=words)
    api.try_run(job)
    api.finished_run(job)
    api.update(job, patch={"payload": {"message": FAIL}})

    eventually(lambda: api.try_run(job).status_code == 202, every=0.5)
    eventually(lambda: api.get(job)["status"] == "error", SLOW_SECONDS)

    assert "LLM request failed" in api.get(job)["lastError"]
    eventually(lambda: [run["status"] for run in api.runs(job)] == ["failed", "succeeded"])
    (latest,) = api.runs(job, limit=1)
    assert "LLM request failed" in latest["error"]


def test_a_paused_job_does_not_run(api):
    job = api.update(api.create(), action="pause")

    reply = api.try_run(job)

    assert refusal(reply) == (409, "illegal_schedule_transition")
    assert reply.json()["error"] == "Illegal schedule transition paused → queued"
    assert api.runs(job) == []


def test_racing_repeats_of_a_run_all_get_its_answer(api, model, words):
    job = api.create(label=f"{words} {HOLD}")

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: api.try_run(job, requestId=words), range(8)))

    assert {reply.status_code for reply in replies} == {202}
    eventually(lambda: model.asked(words), SLOW_SECONDS)
    model.release()
    api.finished_run(job)
    assert len(model.asked(words)) == 1


def test_a_run_whose_reply_was_lost_is_not_repeated(api, model, network, words):
    job = api.create(label=words)
    with ThreadPoolExecutor(1) as pool, network.losing_replies():
        first = pool.submit(api.try_run, job, requestId=words)
        eventually(lambda: model.asked(words), SLOW_SECONDS)
    api.wait_until_connected()
    api.finished_run(job)
    eventually(lambda: api.get(job)["status"] == "idle")

    repeat = api.try_run(job, requestId=words)

    assert "may have been made" in body_of(first.result(), 503)["error"]
    assert body_of(repeat, 503) == first.result().json()
    assert len(api.runs(job)) == 1


def test_a_run_that_was_refused_can_be_asked_for_again(api, words):
    job = api.update(api.create(), action="pause")
    body_of(api.try_run(job, requestId=words), 409)
    api.update(job, action="resume")

    body_of(api.try_run(job, requestId=words), 202)

    assert api.finished_run(job)["status"] == "succeeded"
