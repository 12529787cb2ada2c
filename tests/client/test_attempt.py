"""One run of a real command, with no server."""

import json
import os
import sys

import pytest

from rota.api.planning.v1.goal_pb2 import Goal, Target
from rota.api.planning.v1.run_work_service_pb2 import Brief
from rota.api.planning.v1.task_pb2 import Task
from rota.api.schedules.v1.run_pb2 import Assignment
from rota.runner import process
from rota.runner.attempt import attempt, command_environment
from tests.support.commands import is_gone
from tests.support.waiting import eventually

ASSIGNMENT = Assignment(run_id="r1", lease_token="secret", title="Sweep", instructions="Süß 語")


def run(script, assignment=ASSIGNMENT, must_stop=lambda: False):
    return attempt(assignment, ["/bin/sh", "-c", script], os.environ, must_stop)


def test_the_command_reads_the_instructions_and_the_brief():
    goal = Goal(id="g1", title="Posts", progress_count=1, target=Target(count=3, categories=["a"]))
    task = Task(id="t1", title="Draft", description="One\n- two", due_on="2031-01-01")
    assignment = Assignment(
        title="Shift",
        instructions="Write 語",
        template={"description": "Write 語", "repo": "rota", "pull": 12},
        brief=Brief(goals=[goal], tasks=[task]),
    )

    prompt, _, reporting = run("cat", assignment).summary.partition("## Reporting")

    assert prompt == (
        '# Shift\n\nWrite 語\n\n## Details\n\n{"pull": 12, "repo": "rota"}\n\n'
        "## Your goals\n\n- Posts (id g1; 1 of 3 done; categories: a)\n\n"
        "## Your tasks\n\n- Draft (id t1; due 2031-01-01)\n  One\n  - two\n\n"
    )
    assert "ROTA_RESULT" in reporting


def test_the_assignment_file_holds_no_lease_token():
    fields = json.loads(run('cat "$ROTA_ASSIGNMENT"').summary)
    assert (fields["runId"], fields["instructions"]) == ("r1", "Süß 語")
    assert "secret" not in str(fields)


def test_a_command_that_ignores_a_long_prompt_still_ends():
    assert run("echo done", Assignment(instructions="語" * 100_000)).summary == "done"


def test_a_failure_has_the_exit_status_and_the_errors():
    outcome = run("echo partly; echo 'no disk' >&2; exit 3")
    assert (outcome.status, outcome.summary) == ("failed", "partly")
    assert outcome.error == "The command exited with status 3: no disk"


def test_output_is_made_fit_to_store():
    assert run(r"printf 'a\000b\377 \033[31mred\033[0m\n'").summary == "ab\ufffd red"


@pytest.mark.parametrize("character", ["x", "語", "😀"])
def test_long_output_keeps_its_start_and_end(character):
    script = f"print('first', '{character}' * 3_000_000, 'last')"
    environment = os.environ | {"PYTHONUTF8": "1"}

    summary = attempt(
        ASSIGNMENT, [sys.executable, "-c", script], environment, lambda: False
    ).summary

    assert 99_000 < len(summary) <= 100_000
    assert summary.startswith("first") and summary.endswith("last")  # noqa: PT018
    assert "\ufffd" not in summary


def test_the_result_file_adds_to_the_outcome():
    fields = '{"summary": "Mine", "costCents": 7, "produced": [{"category": "a", "count": 2}]}'
    outcome = run(f"echo noise; printf '\\357\\273\\277%s' '{fields}' > \"$ROTA_RESULT\"")
    assert (outcome.status, outcome.summary, outcome.cost_cents) == ("succeeded", "Mine", 7)
    assert outcome.produced[0].count == 2


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("{broken", "is not JSON"),
        ("[]", "must be a JSON object"),
        ('{"costCents": "lots"}', "costCents"),
        ('{"status": "fine"}', "succeeded, failed"),
        ('{"status": "Failed", "error": "gave up"}', "gave up"),
    ],
)
def test_a_bad_or_failing_result_fails_the_run_and_keeps_the_output(written, cause):
    outcome = run(f"echo work; echo '{written}' > \"$ROTA_RESULT\"")
    assert (outcome.status, outcome.summary) == ("failed", "work")
    assert cause in outcome.error


def test_a_result_cannot_overrule_a_failing_exit():
    assert run("""echo '{"status": "succeeded"}' > "$ROTA_RESULT"; exit 1""").status == "failed"


def test_what_a_command_leaves_running_is_ended():
    left_behind = int(run("sleep 300 & echo $!").summary)
    eventually(lambda: is_gone(left_behind))


def test_a_command_that_ignores_sigterm_is_killed(monkeypatch, tmp_path):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)
    ready = tmp_path / "ready"

    outcome = run(f"trap '' TERM; sleep 300 & echo $!; touch {ready}; wait", must_stop=ready.exists)

    assert (outcome.status, "stopped" in outcome.error) == ("failed", True)
    eventually(lambda: is_gone(int(outcome.summary)))


def test_the_key_is_passed_only_on_request(monkeypatch):
    monkeypatch.setenv("ROTA_API_KEY", "key")
    assert "ROTA_API_KEY" not in command_environment("url", "ada", pass_key=False)
    assert command_environment("url", "ada", pass_key=True)["ROTA_API_KEY"] == "key"
