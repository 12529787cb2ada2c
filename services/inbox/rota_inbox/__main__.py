from rota import collector

with collector.importing():
    from rota.rpc.server import run_service
    from rota_inbox.assembly import assemble

run_service("inbox", assemble)
