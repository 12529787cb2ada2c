"""Rota's JSON API, as the tests of the OpenClaw Gateway use it."""

from tests.support.waiting import eventually

SOURCE = "openclaw-gateway-cron"
# Valid, and far from firing during a test.
RARELY = "0 9 29 2 *"
# The real Gateway takes half a minute to start on an idle machine.
SLOW_SECONDS = 150


def body_of(reply, status):
    assert reply.status_code == status, reply.text
    return reply.json()


def refusal(reply):
    return reply.status_code, reply.json().get("code")


class Api:
    def __init__(self, stack):
        self.stack = stack
        self.http = stack.http

    def listing(self, **query):
        return body_of(self.http.get("/api/schedules", params=query), 200)

    def ids(self, **query):
        return [schedule["id"] for schedule in self.listing(**query)["schedules"]]

    def health(self):
        (entry,) = (one for one in self.listing()["sources"] if one["sourceId"] == SOURCE)
        return entry

    def wait_until_connected(self):
        eventually(lambda: self.health()["ok"], SLOW_SECONDS)

    def wait_for_reason(self, code):
        eventually(lambda: self.health().get("reason", "").startswith(code), SLOW_SECONDS)
        return self.health()["reason"]

    def try_create(self, **fields):
        job = {"source": SOURCE, "domain": "runtime-own-life", "agentId": "ada", "cronSpec": RARELY}
        return self.http.post("/api/schedules", json=job | fields)

    def create(self, **fields):
        return body_of(self.try_create(**fields), 201)["schedule"]

    def get(self, schedule):
        return body_of(self.http.get(_path(schedule)), 200)["schedule"]

    def try_update(self, schedule, **body):
        return self.http.patch(_path(schedule), json=body)

    def update(self, schedule, **body):
        return body_of(self.try_update(schedule, **body), 200)["schedule"]

    def try_delete(self, schedule):
        return self.http.delete(_path(schedule))

    def try_run(self, schedule, **body):
        return self.http.post(f"{_path(schedule)}/run", json=body)

    def try_each_write(self, schedule):
        return {
            "create": self.try_create(),
            "pause": self.try_update(schedule, action="pause"),
            "resume": self.try_update(schedule, action="resume"),
            "update": self.try_update(schedule, patch={"label": "Changed"}),
            "run": self.try_run(schedule),
            "remove": self.try_delete(schedule),
        }

    def runs(self, schedule, **query):
        return body_of(self.http.get(f"{_path(schedule)}/runs", params=query), 200)["runs"]

    def finished_run(self, schedule):
        def finished():
            return [run for run in self.runs(schedule) if run["status"] != "running"]

        return eventually(finished, SLOW_SECONDS, every=0.1)[0]

    def add_agent(self, agent_id):
        agent = {"id": agent_id, "name": agent_id, "runtime": "openclaw", "maxConcurrentRuns": 5}
        return body_of(self.http.post("/api/agents", json=agent), 201)["agent"]

    def fire_routine(self, agent, instructions, **fields):
        routine = self.create(
            source="clawboo-routine",
            domain="team-task",
            agentId=agent["id"],
            label="Support",
            taskTemplate={"description": instructions},
            **fields,
        )
        body_of(self.try_run(routine), 202)
        return routine


def _path(schedule):
    return f"/api/schedules/{schedule['id']}"
