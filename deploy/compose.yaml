# Rota on PostgreSQL, reachable from this machine only:
#   POSTGRES_PASSWORD=... docker compose --file deploy/compose.yaml up --build
name: rota

services:
  rota:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      ROTA_DATABASE_URL: postgresql://rota@postgres/rota
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      # Safe while the port is published on loopback. Creating a key turns keys on.
      ROTA_AUTH: ${ROTA_AUTH:-none}
    ports:
      - 127.0.0.1:18790:18790
    volumes:
      - keys:/var/lib/rota
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:18790/readyz")
      interval: 10s
      start_period: 30s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 35s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: rota
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that first creates the database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rota]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
  keys:
