"""A task as the API shows it."""

from rota.api.planning.v1 import task_pb2
from rota_planning.tasks.task import Task
from rota_planning.timestamps import timestamp


def task_record(task: Task) -> task_pb2.Task:
    return task_pb2.Task(
        id=task.id,
        title=task.title,
        workspace_id=task.workspace_id,
        project_id=task.project_id,
        description=task.description,
        status=task.status,
        priority=task.priority,
        goal_id=task.goal_id,
        assignee_worker_id=task.assignee_worker_id,
        team_id=task.team_id,
        due_on=task.due_on,
        scheduled_on=task.scheduled_on,
        scheduled_time=task.scheduled_time,
        completed_at=timestamp(task.completed_at),
        completion_note=task.completion_note,
        scheduled_by=task.scheduled_by,
        schedule_id=task.held_by or task.filed_by,
        run_id=task.run_id,
        created_via=task.created_via,
        created_at=timestamp(task.created_at),
        updated_at=timestamp(task.updated_at),
    )
