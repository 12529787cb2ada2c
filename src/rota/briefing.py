"""An assignment as text, for an agent that reads a prompt."""

import json
import textwrap

from rota.api.planning.v1.goal_pb2 import Goal
from rota.api.planning.v1.task_pb2 import Task
from rota.api.schedules.v1.run_pb2 import Assignment
from rota.wire_json import to_json

# The template's keys that make the task. The others are the routine author's own.
_TASK_KEYS = ("title", "description", "priority", "goalId", "projectId")


def briefing_text(assignment: Assignment) -> str:
    """Markdown: the title, the instructions, then each part of the brief that has anything."""
    sections = [f"# {assignment.title}", assignment.instructions.strip()]
    template = to_json(assignment).get("template", {})
    details = {key: value for key, value in template.items() if key not in _TASK_KEYS}
    if details:
        sections += ["## Details", json.dumps(details, ensure_ascii=False, sort_keys=True)]
    if assignment.brief.goals:
        sections += ["## Your goals", "\n".join(map(_goal, assignment.brief.goals))]
    if assignment.brief.tasks:
        sections += ["## Your tasks", "\n".join(map(_task, assignment.brief.tasks))]
    return "\n\n".join(filter(None, sections)) + "\n"


def _goal(goal: Goal) -> str:
    facts = [f"id {goal.id}"]
    if goal.HasField("target"):
        categories = ", ".join(goal.target.categories)
        facts.append(f"{goal.progress_count} of {goal.target.count} done")
        facts.append(f"categories: {categories}")
    if goal.ends_on:
        facts.append(f"by {goal.ends_on}")
    return _item(goal.title, facts, goal.description)


def _task(task: Task) -> str:
    facts = [f"id {task.id}"]
    if task.priority:
        facts.append(f"priority {task.priority}")
    if task.due_on:
        facts.append(f"due {task.due_on}")
    return _item(task.title, facts, task.description)


def _item(title: str, facts: list[str], description: str) -> str:
    # Indented, so that a description's own lists and headings stay inside its item.
    text = f"{title} ({'; '.join(facts)})\n{description}".strip()
    return "- " + textwrap.indent(text, "  ").lstrip()
