"""The runners in examples/, against a stack that asks for keys."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.operating import bearer, created, rota, routine, tool
from tests.support.stack import Stack
from tests.support.waiting import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"
LEASE_MS = 3000


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("examples"))
    secret = rota("keys", "create", "admin", "--data-dir", stack.data_dir).stdout.strip()
    with stack:
        stack.http.headers.update(bearer(secret))
        yield stack


@pytest.fixture
def agent_id(guarded):
    agent = {"name": "Watcher", "delivery": "pull"}
    return created(guarded.http.post("/api/agents", json=agent))["agent"]["id"]


@pytest.fixture
def environment(guarded, agent_id):
    role = ["--role", "agent", "--agent", agent_id, "--data-dir", guarded.data_dir]
    secret = rota("keys", "create", agent_id, *role).stdout.strip()
    eventually(lambda: guarded.http.get("/api/runs", headers=bearer(secret)).is_success)
    return os.environ | {"ROTA_URL": guarded.url, "ROTA_API_KEY": secret}


@pytest.fixture
def typescript_runner(agent_id, environment):
    script = EXAMPLES / "typescript" / "dist" / "runner.js"
    if not script.exists():
        pytest.skip("examples/typescript is not built; see examples/README.md")
    command = [tool("node"), script, agent_id, "--lease-ms", str(LEASE_MS)]
    with subprocess.Popen(command, env=environment) as process:
        yield
        process.kill()


@pytest.fixture
def slow_page():
    """A page that answers once `release` is set."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.set()
            server.release.wait()
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        server.asked, server.release = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.release.set()
        server.shutdown()


def start_run(stack, agent_id, **template):
    body = routine(agent_id, "0 9 29 2 *", taskTemplate=template)
    schedule = created(stack.http.post("/api/schedules", json=body))["schedule"]
    return stack.http.post("/api/runs", json={"scheduleId": schedule["id"]}).json()["run"]["id"]


def outcome(stack, run_id):
    def finished():
        run = stack.http.get(f"/api/runs/{run_id}").json()["run"]
        return run["status"] != "running" and run

    run = eventually(finished)
    return run["status"], run["summary"] or run["error"]


@pytest.mark.usefixtures("typescript_runner")
def test_typescript_keeps_its_lease_through_slow_work(guarded, agent_id, slow_page):
    run_id = start_run(guarded, agent_id, url=slow_page.url)
    assert slow_page.asked.wait(30)

    threading.Timer(1.5 * LEASE_MS / 1000, slow_page.release.set).start()

    assert outcome(guarded, run_id) == ("succeeded", f"{slow_page.url} is up")


@pytest.mark.usefixtures("typescript_runner")
def test_typescript_drops_a_cancelled_run_and_reports_a_failure(guarded, agent_id, slow_page):
    cancelled = start_run(guarded, agent_id, url=slow_page.url)
    assert slow_page.asked.wait(30)

    guarded.http.post(f"/api/runs/{cancelled}/cancel")

    failure = ("failed", "Error: The routine's taskTemplate needs a url")
    assert outcome(guarded, start_run(guarded, agent_id)) == failure


def test_grpcurl_completes_a_run(guarded, agent_id, environment):
    for program in ("grpcurl", "jq"):
        tool(program)
    run_id = start_run(guarded, agent_id, title="Check the site")

    command = [EXAMPLES / "grpcurl" / "run-once.sh", agent_id, 'Said "fine"']
    printed = subprocess.check_output(command, env=environment, text=True, timeout=60)

    assert printed.startswith("Check the site\n")
    assert outcome(guarded, run_id) == ("succeeded", 'Said "fine"')
