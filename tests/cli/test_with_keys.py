"""Commands against one stack that asks for keys and is not in UTC."""

import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from rota.client import Client
from tests.support.commands import WORK_UNTIL_RELEASED, Cli, finished, runner, start_run, started
from tests.support.stack import Stack
from tests.support.waiting import eventually

EXAMPLE = Path(__file__).parents[2] / "examples" / "team.yaml"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    env = {"ROTA_AUTH": "keys", "ROTA_TIME_ZONE": "Asia/Tokyo"}
    with Stack(tmp_path_factory.mktemp("guarded"), env=env) as stack:
        yield stack


def new_key(stack, *arguments):
    made = Cli(stack.url)("keys", "create", *arguments, "--data-dir", stack.data_dir)
    return made.stdout.strip()


@contextmanager
def outage(stack):
    """A stopped supervisor restarts nothing, so the outage lasts as long as the block."""
    stack.process.send_signal(signal.SIGSTOP)
    try:
        stack.kill("gateway")
        stack.kill("schedules")
        yield
    finally:
        stack.process.send_signal(signal.SIGCONT)
    stack.wait_ready()


def test_a_missing_key_names_its_variable(guarded):
    assert "ROTA_API_KEY" in Cli(guarded.url)("teams", "list", code=5).stderr


def test_a_bound_key_applies_in_its_own_workspace_and_the_server_s_zone(guarded):
    rota = Cli(guarded.url)
    rota.env["ROTA_API_KEY"] = new_key(guarded, "acme", "--workspace", "acme")

    assert "6 created" in rota("apply", EXAMPLE).stdout

    assert "Nothing to change" in rota("apply", EXAMPLE, "--prune").stdout
    invoices = rota.json("routines", "show", "invoices")
    assert (invoices["workspaceId"], invoices["timeZone"]) == ("acme", "Asia/Tokyo")


def test_a_runner_with_an_agent_key_outlasts_a_restart_of_the_server(guarded, tmp_path):
    env = {"ROTA_API_KEY": new_key(guarded, "bo", "--role", "agent", "--agent", "bo")}
    script = WORK_UNTIL_RELEASED + "print(os.environ.get('ROTA_API_KEY', 'with no key'))"

    with Client(guarded.url, new_key(guarded, "admin")) as client:
        client.agents.create(id="bo", name="Bo", delivery="pull")
        run = start_run(client, "bo")

        with runner(guarded.url, "bo", tmp_path, script, ["--lease", "300"], env) as running:
            started(tmp_path)
            with outage(guarded):
                (tmp_path / "released").touch()
                eventually(lambda: "trying again" in running.log)

            run = finished(client, run)
            assert (run.attempt, run.summary) == (1, "Finished\nwith no key")
            assert finished(client, start_run(client, "bo")).status == "succeeded"
