"""The `rota` command's table of contents."""

import typer

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def rota() -> None:
    """The scheduler, planner and inbox for teams of people and AI agents."""
