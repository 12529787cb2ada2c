"""The `rota` command's table of contents."""

import typer

from rota.cli import data, keys, up

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def rota() -> None:
    """The scheduler, planner and inbox for teams of people and AI agents."""


app.command(rich_help_panel="Operate")(up.up)
app.add_typer(keys.app, name="keys", rich_help_panel="Operate")
app.command(rich_help_panel="Operate")(data.backup)
app.command(rich_help_panel="Operate")(data.restore)
app.command(rich_help_panel="Operate")(data.migrate)
