-- What the filters remember about one request, from the request to its reply.
local exchange = {}

local NAMESPACE = "rota"

function exchange.remember(handle, key, value)
  handle:streamInfo():dynamicMetadata():set(NAMESPACE, key, value)
end

function exchange.recall(handle)
  return handle:streamInfo():dynamicMetadata():get(NAMESPACE) or {}
end

return exchange
