#!/bin/bash
# Usage: bash drain.sh [SECONDS]
# Envoy drops its requests on SIGTERM. Run this first: it has Envoy ask its clients to reconnect,
# and returns when they have all gone, or after SECONDS (40). It needs only bash, as the official
# image has no HTTP client.
set -euo pipefail

admin() {
  exec 3<>/dev/tcp/127.0.0.1/@ADMIN_PORT@
  printf '%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\nConnection: close\r\n\r\n' "$1" >&3
  cat <&3
}

admin 'POST /healthcheck/fail' >/dev/null
while ((SECONDS < ${1:-40})); do
  open=$(admin 'GET /stats?filter=^http.rota.downstream_cx_active$')
  [[ $open == *'downstream_cx_active: 0'* ]] && break
  sleep 0.2
done
