"""The `rota` command's table of contents."""

import typer

from rota.cli import up

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def rota() -> None:
    """The scheduler, planner and inbox for teams of people and AI agents."""


app.command(rich_help_panel="Operate")(up.up)
