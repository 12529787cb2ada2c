from rota import collector

with collector.importing():
    from prometheus_client import REGISTRY

    from rota.rpc.server import run_service
    from rota_planning.assembly import assemble
    from rota_planning.postman import OUTBOX_DEPTH

REGISTRY.register(OUTBOX_DEPTH)
run_service("planning", assemble)
