"""Whom a routine's fire goes to: its agent, or its team's lead."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, select

from rota_common.storage.sets import among
from rota_schedules.ledger.tables import HOLD, Fireable, agents, teams, workspaces


class Recipient(NamedTuple):
    workspace_id: str
    # The name of the agent or team that the routine targets.
    name: str
    archived: bool
    team_id: str | None
    # None for a team with no lead.
    agent_id: str | None
    delivery: str | None
    # Why that agent's work may not start: `tables.HOLD`.
    hold: str | None
    obstacle: str | None
    # Its workspace's. Only `Targets` reads them.
    time_zone: str | None = None
    max_routines: int | None = None
    min_period_ms: int | None = None


def archived_cause(target: str, name: str) -> str:
    return f'The {target} "{name}" is archived.'


def obstacle(target: str, name: str, archived: bool, *, has_agent: bool) -> str | None:
    """Why a fire for this agent or team would fail."""
    if archived:
        return archived_cause(target, name)
    if not has_agent:
        return f'The team "{name}" has no lead: it has no live agent.'
    return None


_AGENTS = select(
    agents.c.workspace_id,
    agents.c.name,
    agents.c.archived,
    agents.c.team_id,
    agents.c.id.label("agent_id"),
    agents.c.delivery,
    HOLD.label("hold"),
)
_TEAMS = select(
    teams.c.workspace_id,
    teams.c.name,
    teams.c.archived,
    teams.c.id.label("team_id"),
    agents.c.id.label("agent_id"),
    agents.c.delivery,
    HOLD.label("hold"),
).outerjoin_from(teams, agents, agents.c.id == teams.c.lead_agent_id)


def _read(
    connection: Connection, query: Select[*tuple[Any, ...]], target: str
) -> Iterator[Recipient]:
    found = connection.execute(query)
    names = tuple(found.keys())
    for values in found.all():
        # The row's own mapping is several times slower to read.
        row = dict(zip(names, values, strict=True))
        cause = obstacle(
            target, row["name"], row["archived"], has_agent=row["agent_id"] is not None
        )
        recipient = Recipient(**row, obstacle=cause)
        # A hold would skip its fires for good, and nobody would be told that it is gone.
        yield recipient._replace(hold=None) if recipient.archived else recipient


class Recipients:
    _of_agents: Select[*tuple[Any, ...]] = _AGENTS
    _of_teams: Select[*tuple[Any, ...]] = _TEAMS

    def __init__(
        self, connection: Connection, targets: Collection[tuple[str | None, str | None]]
    ) -> None:
        """Each target is an agent id and a team id. The team counts when there is no agent."""
        agent_ids = {agent_id for agent_id, _ in targets if agent_id}
        team_ids = {team_id for agent_id, team_id in targets if team_id and not agent_id}
        self._agents: dict[str | None, Recipient] = {}
        self._teams: dict[str | None, Recipient] = {}
        if agent_ids:
            query = self._of_agents.where(among(connection, agents.c.id, agent_ids))
            self._agents = {found.agent_id: found for found in _read(connection, query, "agent")}
        if team_ids:
            query = self._of_teams.where(among(connection, teams.c.id, team_ids))
            self._teams = {found.team_id: found for found in _read(connection, query, "team")}

    def find(self, agent_id: str | None, team_id: str | None) -> Recipient | None:
        return self._agents.get(agent_id) if agent_id else self._teams.get(team_id)

    def of(self, agent_id: str | None, team_id: str | None) -> Recipient:
        """For a stored routine, whose target always has a row."""
        return self._agents[agent_id] if agent_id else self._teams[team_id]


_RULES = (workspaces.c.time_zone, workspaces.c.max_routines, workspaces.c.min_period_ms)


class Targets(Recipients):
    """With what their workspaces ask of new work, in the same statements."""

    _of_agents = _AGENTS.add_columns(*_RULES).outerjoin_from(
        agents, workspaces, workspaces.c.id == agents.c.workspace_id
    )
    _of_teams = _TEAMS.add_columns(*_RULES).outerjoin(
        workspaces, workspaces.c.id == teams.c.workspace_id
    )


def recipients_of(connection: Connection, routines: Iterable[Fireable]) -> Recipients:
    return Recipients(connection, {(routine.agent_id, routine.team_id) for routine in routines})


def recipient_of(connection: Connection, routine: Fireable) -> Recipient:
    return recipients_of(connection, [routine]).of(routine.agent_id, routine.team_id)
