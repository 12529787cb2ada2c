from rota import collector

with collector.importing():
    from rota.rpc.server import run_service
    from rota_schedules.assembly import assemble

run_service("schedules", assemble)
