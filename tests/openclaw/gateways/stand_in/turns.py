"""Agent turns. Sessions survive a kill, and run ids do not."""

import asyncio
import uuid

from rota.clock import system_clock
from tests.openclaw.gateways.stand_in.refusal import Refusal

AGENTS = ("main", "ada")
MODEL_ERROR = "LLM request failed"
_AS_A_RUN = {
    "done": {"status": "ok"},
    "failed": {"status": "error", "error": MODEL_ERROR},
    "timeout": {"status": "timeout", "error": "Request timed out"},
    "killed": {"status": "error", "stopReason": "rpc"},
}


class Turns:
    def __init__(self, model):
        self._model = model
        self._sessions = {}
        self._working = {}
        self._runs = {}

    def boot(self):
        for key, session in self._sessions.items():
            if session["status"] == "running":
                self._begin(key, str(uuid.uuid4()), None)

    def kill(self):
        for task, _ in self._working.values():
            task.cancel()
        self._working, self._runs = {}, {}

    async def start(self, params):
        run_id = params["idempotencyKey"]
        if params["agentId"] not in AGENTS:
            raise Refusal("INVALID_REQUEST", f'unknown agent id "{params["agentId"]}"')
        if run_id in self._runs:
            return {"runId": run_id, "status": "in_flight"}
        self._sessions[params["sessionKey"]] = {"status": "running", "prompt": params["message"]}
        self._begin(params["sessionKey"], run_id, params["timeout"])
        return {"runId": run_id, "status": "accepted"}

    async def wait(self, params):
        ended = self._runs.get(params["runId"]) or asyncio.Future()
        await asyncio.wait([ended], timeout=params["timeoutMs"] / 1000)
        return ended.result() if ended.done() else {"status": "timeout"}

    async def abort(self, params):
        working = self._working.get(params["sessionKey"])
        if working:
            working[0].cancel()
            self._end(params["sessionKey"], "killed")
        return {"ok": True, "aborted": bool(working)}

    async def describe(self, params):
        return {"session": self._sessions.get(params["key"])}

    async def history(self, params):
        text = self._sessions[params["sessionKey"]]["reply"][: params["maxChars"]]
        return {"messages": [{"role": "assistant", "content": [{"type": "text", "text": text}]}]}

    def _begin(self, key, run_id, seconds):
        self._runs[run_id] = asyncio.Future()
        self._working[key] = asyncio.create_task(self._work(key, seconds)), run_id

    async def _work(self, key, seconds):
        session = self._sessions[key]
        try:
            async with asyncio.timeout(seconds):
                session["reply"] = await asyncio.to_thread(self._model.answer, session["prompt"])
            self._end(key, "done" if session["reply"] else "failed")
        except TimeoutError:
            self._end(key, "timeout")

    def _end(self, key, status):
        _, run_id = self._working.pop(key)
        self._sessions[key] |= {"status": status, "lastRunId": run_id}
        self._runs[run_id].set_result(_AS_A_RUN[status] | {"endedAt": system_clock()})
