"""Cron jobs, their timer and their history."""

import asyncio
import re
import uuid
from datetime import datetime
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, croniter

from rota.clock import system_clock, to_datetime, to_instant
from tests.openclaw.gateways.stand_in.refusal import Refusal
from tests.openclaw.gateways.stand_in.turns import AGENTS, MODEL_ERROR

HEARTBEAT = {
    "name": "heartbeat-main",
    "declarationKey": "heartbeat:main",
    "agentId": "main",
    "enabled": False,
    "schedule": {"kind": "every", "everyMs": 1_800_000},
    "sessionTarget": "main",
    "payload": {"kind": "heartbeat"},
}


class Jobs:
    def __init__(self, model):
        self._model = model
        self._jobs = {}
        self._history = {}
        self._firing = set()
        self._store({"id": str(uuid.uuid4()), "state": {}, **HEARTBEAT})

    async def keep_time(self):
        while True:
            await asyncio.sleep(0.05)
            for job in self._jobs.values():
                due = job["state"].get("nextRunAtMs")
                if due and due <= system_clock() and "runningAtMs" not in job["state"]:
                    _arm(job)
                    self._fire(job, {})

    async def list(self, params):
        if params["limit"] > 200:
            raise Refusal("INVALID_REQUEST", "limit must be <= 200")
        jobs = [job for job in self._jobs.values() if job["enabled"] or params["includeDisabled"]]
        start = params.get("offset", 0)
        end = start + params["limit"]
        page = sorted(jobs, key=lambda job: job["name"])[start:end]
        return {"jobs": page, "hasMore": end < len(jobs), "nextOffset": end}

    async def get(self, params):
        if params["id"] not in self._jobs:
            details = {"code": "CRON_JOB_NOT_FOUND"}
            raise Refusal("INVALID_REQUEST", "cron job not found", details=details)
        return self._jobs[params["id"]]

    async def add(self, params):
        defaults = {"enabled": True, "state": {}, "delivery": {"mode": "announce"}}
        job = {"id": str(uuid.uuid4()), **defaults, **params}
        if "declarationKey" not in params:
            return self._store(job)
        for old in self._jobs.values():
            if old.get("declarationKey") == params["declarationKey"]:
                replaced = {field: job[field] for field in ("schedule", "payload", "delivery")}
                return {"created": False, "job": self._store(old | replaced)}
        return {"created": True, "job": self._store(job)}

    async def update(self, params):
        old = await self._editable(params, "edited")
        job = old | params["patch"]
        if job["payload"]["kind"] == old["payload"]["kind"]:
            job["payload"] = old["payload"] | job["payload"]
        return self._store(job)

    async def remove(self, params):
        del self._jobs[(await self._editable(params, "removed"))["id"]]
        return {"ok": True, "removed": True}

    async def run(self, params):
        job = await self.get(params)
        if "runningAtMs" in job["state"]:
            return {"ok": True, "ran": False, "reason": "already-running"}
        if params["mode"] == "if-enabled" and not job["enabled"]:
            return {"ok": True, "ran": False, "reason": "disabled"}
        self._fire(job, {"runId": f"manual:{job['id']}"})
        return {"ok": True, "enqueued": True}

    async def runs(self, params):
        return {"entries": self._history.get(params["id"], [])[: params["limit"]]}

    async def _editable(self, params, verb):
        job = await self.get(params)
        if job["payload"]["kind"] == "heartbeat":
            raise Refusal("UNAVAILABLE", f"Error: system-owned monitor jobs cannot be {verb}")
        return job

    def _store(self, job):
        # The Gateway drops what an id cannot hold, and takes an empty one for the default agent.
        job["agentId"] = re.sub(r"[^a-z0-9_-]+", "-", job["agentId"].lower()).strip("-") or "main"
        if job["agentId"] not in AGENTS:
            raise Refusal("UNAVAILABLE", f"Error: cron job agent is unavailable: {job['agentId']}")
        pair = job["sessionTarget"], job["payload"]["kind"]
        if pair in [("main", "agentTurn"), ("isolated", "systemEvent")]:
            raise Refusal("UNAVAILABLE", "Error: the payload does not suit the session target")
        old = self._jobs.get(job["id"], {}).get("schedule", {})
        if job["schedule"] is not old:
            job["schedule"] = _checked(job["schedule"], old)
        _arm(job)
        self._jobs[job["id"]] = job
        return job

    def _fire(self, job, entry):
        job["state"]["runningAtMs"] = system_clock()
        task = asyncio.create_task(self._work(job, entry))
        self._firing.add(task)
        task.add_done_callback(self._firing.discard)

    async def _work(self, job, entry):
        reply = await asyncio.to_thread(self._model.answer, job["payload"]["message"])
        error = "Channel is required" if job["delivery"]["mode"] == "announce" else None
        error = error if reply else MODEL_ERROR
        state = job["state"]
        started, status = state.pop("runningAtMs"), "error" if error else "ok"
        state |= {"lastRunAtMs": started, "lastRunStatus": status, "lastError": error}
        entry |= {"runAtMs": started, "ts": system_clock(), "status": status}
        self._history.setdefault(job["id"], []).insert(
            0, entry | {"summary": reply, "error": error}
        )
        if job["schedule"]["kind"] == "at" and "runId" not in entry:
            job["enabled"] = False
            _arm(job)
            if job.get("deleteAfterRun", True):
                del self._jobs[job["id"]]


def _checked(schedule, old):
    match schedule:
        case {"kind": "every", "everyMs": period}:
            anchor = old["anchorMs"] if old.get("everyMs") == period else system_clock()
            return {"anchorMs": anchor} | schedule
        case {"kind": "at", "at": moment}:
            instant = to_instant(datetime.fromisoformat(moment))
            if instant < system_clock() - 60_000:
                raise Refusal("INVALID_REQUEST", f"schedule.at is in the past: {moment}")
            written = to_datetime(instant).isoformat(timespec="milliseconds")
            return schedule | {"at": written.replace("+00:00", "Z")}
        case {"kind": "cron", "expr": expression}:
            if re.search(r"(^|[ ,])\d+/", expression):
                raise Refusal("INVALID_REQUEST", "CronPattern: stepping with numeric prefix")
            try:
                _next_run(schedule, system_clock())
            except CroniterBadDateError:
                raise Refusal("INVALID_REQUEST", "cron expression would never fire") from None
    return schedule


def _arm(job):
    job["state"]["nextRunAtMs"] = job["enabled"] and _next_run(job["schedule"], system_clock())
    if not job["state"]["nextRunAtMs"]:
        del job["state"]["nextRunAtMs"]


def _next_run(schedule, now):
    match schedule:
        case {"kind": "every", "everyMs": period, "anchorMs": anchor}:
            return anchor + max(0, (now - anchor) // period + 1) * period
        case {"kind": "at", "at": moment}:
            return to_instant(datetime.fromisoformat(moment))
        case {"kind": "cron", "expr": expression}:
            start = to_datetime(now, ZoneInfo(schedule.get("tz", "UTC")))
            times = croniter(expression, start, second_at_beginning=True)
            return to_instant(times.get_next(datetime))
