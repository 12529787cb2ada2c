from google.protobuf.field_mask_pb2 import FieldMask

from rota.api.planning.v1 import goal_service_pb2 as goals
from rota.api.planning.v1 import task_service_pb2 as tasks
from rota.api.planning.v1.goal_pb2 import Goal
from rota.api.planning.v1.task_pb2 import Task
from rota.client._connection import Connection
from rota.client._methods import calling, listing, updating


class Goals:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call
        self.list = listing(
            connection, goals.ListGoalsRequest, goals.ListGoalsResponse, lambda page: page.items
        )
        self.create = calling(
            connection, goals.CreateGoalRequest, goals.CreateGoalResponse, lambda made: made.goal
        )
        self.update = updating(Goal, self._update)
        self.readings = listing(
            connection,
            goals.ListReadingsRequest,
            goals.ListReadingsResponse,
            lambda page: page.items,
        )
        self.check_in = calling(
            connection,
            goals.CreateReadingRequest,
            goals.CreateReadingResponse,
            lambda made: made.reading,
        )

    def get(self, goal_id: str) -> Goal:
        return self._call(goals.GetGoalRequest(goal_id=goal_id), goals.GetGoalResponse).goal

    def read_source(self, goal_id: str) -> Goal:
        request = goals.ReadGoalSourceRequest(goal_id=goal_id)
        return self._call(request, goals.ReadGoalSourceResponse).goal

    def delete(self, goal_id: str) -> None:
        self._call(goals.DeleteGoalRequest(goal_id=goal_id), goals.DeleteGoalResponse)

    def _update(self, goal_id: str, goal: Goal, mask: FieldMask) -> Goal:
        request = goals.UpdateGoalRequest(goal_id=goal_id, goal=goal, update_mask=mask)
        return self._call(request, goals.UpdateGoalResponse).goal


class Tasks:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call
        self.list = listing(
            connection, tasks.ListTasksRequest, tasks.ListTasksResponse, lambda page: page.items
        )
        self.create = calling(
            connection, tasks.CreateTaskRequest, tasks.CreateTaskResponse, lambda made: made.task
        )
        self.update = updating(Task, self._update)

    def get(self, task_id: str) -> Task:
        return self._call(tasks.GetTaskRequest(task_id=task_id), tasks.GetTaskResponse).task

    def delete(self, task_id: str) -> None:
        self._call(tasks.DeleteTaskRequest(task_id=task_id), tasks.DeleteTaskResponse)

    def _update(self, task_id: str, task: Task, mask: FieldMask) -> Task:
        request = tasks.UpdateTaskRequest(task_id=task_id, task=task, update_mask=mask)
        return self._call(request, tasks.UpdateTaskResponse).task
