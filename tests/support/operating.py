"""Running the operator's commands and third parties' tools."""

import os
import shutil
import subprocess

import pytest

from tests.support.stack import ROTA


def rota(*arguments, env=None):
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    command = [ROTA, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def refusal(result):
    """The one line that a failed command printed."""
    assert result.returncode == 1, result
    (line,) = result.stderr.splitlines()
    return line


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def created(response):
    assert response.status_code == 201, response.text
    return response.json()


def every(http, path, key, **filters):
    """The records of all the pages of a list."""
    records, token = [], ""
    while token is not None:
        response = http.get(path, params={**filters, "limit": 1000, "pageToken": token})
        assert response.status_code == 200, response.text
        records += response.json()[key]
        token = response.json().get("nextPageToken") or None
    return records


def routine(agent_id, cron_spec, **fields):
    origin = {"source": "clawboo-routine", "domain": "team-task"}
    return {**origin, "agentId": agent_id, "cronSpec": cron_spec, **fields}
