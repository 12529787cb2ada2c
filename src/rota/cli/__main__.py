from rota.cli.main import app

app(prog_name="rota")
