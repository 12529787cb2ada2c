#!/usr/bin/env bash
# Takes one run of an agent and completes it with the summary given. Needs grpcurl and jq.
set -euo pipefail

usage="Usage: run-once.sh AGENT_ID SUMMARY"
agent_id=${1:?$usage}
summary=${2:?$usage}
url=${ROTA_URL:-http://127.0.0.1:18790}

options=(-max-time 40)
[[ $url == http://* ]] && options+=(-plaintext)
# grpcurl expands the variable itself, which keeps the key out of the list of processes.
[[ -n ${ROTA_API_KEY:-} ]] && options+=(-expand-headers -H 'authorization: Bearer ${ROTA_API_KEY}')

# The server's reflection describes the method, so no .proto file is needed.
call() {
  grpcurl "${options[@]}" -d @ "${url#*://}" "rota.api.schedules.v1.RunService/$1"
}

claimed=$(jq -n --arg id "$agent_id" '{agent_id: $id, wait_ms: 30000}' | call ClaimRun)
if ! jq -e .assignment <<<"$claimed" >/dev/null; then
  echo "No run came for $agent_id in 30 seconds" >&2
  exit 1
fi
lease=$(jq '.assignment | {id: .run_id, lease_token}' <<<"$claimed")

# The work goes here, with a heartbeat well within each minute of it.
jq -r '.assignment | .title, .instructions // empty' <<<"$claimed"
call HeartbeatRun <<<"$lease" >/dev/null

jq --arg summary "$summary" '. + {status: "succeeded", $summary}' <<<"$lease" | call CompleteRun
