"""`rota agents`."""

from typing import TYPE_CHECKING, Annotated

from rota.cli.output import when
from rota.cli.remote import Id, Limit, Session, Workspace, changes, group, option, remote
from rota.cli.teams import Archived

if TYPE_CHECKING:
    from rota.api.schedules.v1.agent_service_pb2 import Agent

app = group("Those who do the routines' work.")

Name = Annotated[str | None, option("Its name; at first, its id.")]
Team = Annotated[str | None, option("Its team.", "ID")]
Runtime = Annotated[str | None, option("A label for what it runs on.")]
Delivery = Annotated[str | None, option("board (the default), pull, webhook or openclaw.", "HOW")]
WebhookUrl = Annotated[str | None, option("Where its webhooks go.", "URL")]
MaxRuns = Annotated[int | None, option("How many runs it may hold at once.", "N")]


def _row(agent: "Agent") -> dict[str, str]:
    return {
        "ID": agent.id,
        "Name": agent.name,
        "Team": agent.team_id,
        "Delivery": agent.delivery,
        "Runner seen": when(agent.runner_seen_at),
        "Workspace": agent.workspace_id,
        "Status": "archived" if agent.archived else "",
    }


def secret_line(agent_id: str, secret: str) -> str:
    return f"The webhook secret of {agent_id}, shown only now: {secret}" if secret else ""


def _report(session: Session, verb: str, agent: "Agent", secret: str) -> None:
    from rota.wire_json import to_json

    if session.out.as_json:
        session.out.json(to_json(agent) | ({"webhookSecret": secret} if secret else {}))
    session.out.say(f"{verb} agent {agent.id}\n{secret_line(agent.id, secret)}".strip())


@app.command("list")
@remote
def list_agents(
    session: Session,
    team: Annotated[str, option("Only this team's.", "ID")] = "",
    archived: Archived = False,
    workspace: Workspace = "",
    limit: Limit = None,
) -> None:
    """List agents."""
    agents = session.client.agents.list(
        workspace_id=workspace, team_id=team, include_archived=archived, limit=limit
    )
    session.out.table(agents, _row, "No agents. Make one with: rota agents create ID")


@app.command()
@remote
def show(session: Session, agent_id: Id) -> None:
    """Show one agent."""
    agent = session.client.agents.get(agent_id)
    more = {
        "Runtime": agent.runtime,
        "Webhook": agent.webhook_url,
        "Runs at once": agent.max_concurrent_runs,
    }
    session.out.record(agent, {**_row(agent), **more})


@app.command()
@remote
def create(
    session: Session,
    agent_id: Id,
    name: Name = None,
    team: Team = None,
    runtime: Runtime = None,
    delivery: Delivery = None,
    webhook_url: WebhookUrl = None,
    max_concurrent_runs: MaxRuns = None,
    workspace: Workspace = "",
) -> None:
    """Create an agent."""
    made = session.client.agents.create(
        id=agent_id,
        name=name or agent_id,
        team_id=team or "",
        runtime=runtime or "",
        delivery=delivery or "",
        webhook_url=webhook_url or "",
        max_concurrent_runs=max_concurrent_runs,
        workspace_id=workspace,
    )
    _report(session, "Created", made.agent, made.webhook_secret)


@app.command()
@remote
def update(
    session: Session,
    agent_id: Id,
    name: Name = None,
    team: Team = None,
    runtime: Runtime = None,
    delivery: Delivery = None,
    webhook_url: WebhookUrl = None,
    max_concurrent_runs: MaxRuns = None,
) -> None:
    """Change an agent. An empty value clears its field."""
    fields = changes(
        name=name,
        team_id=team,
        runtime=runtime,
        delivery=delivery,
        webhook_url=webhook_url,
        max_concurrent_runs=max_concurrent_runs,
    )
    changed = session.client.agents.update(agent_id, **fields)
    _report(session, "Updated", changed.agent, changed.webhook_secret)


@app.command()
@remote
def archive(session: Session, agent_id: Id) -> None:
    """Archive an agent for good. Its id cannot be used again."""
    session.client.agents.archive(agent_id)
    session.out.result(None, f"Archived agent {agent_id}")
