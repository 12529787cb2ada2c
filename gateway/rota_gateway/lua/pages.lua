-- What the gateway answers by itself.
local deployment = require("deployment")
local errors = require("errors")
local guard = require("guard")

local pages = {}

local CALL_TIMEOUT_MS = 1000
-- gRPC frames: an empty HealthCheckRequest, and a reply whose status is SERVING.
local HEALTH_CHECK = "\0\0\0\0\0"
local SERVING = "\0\0\0\0\2\8\1"
local REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
local LIST_SERVICES = "\0\0\0\0\3\58\1*"

local function answer(handle, body)
  handle:respond({ [":status"] = "200", ["content-type"] = "application/json" }, body)
end

local function call(handle, backend, rpc, frame)
  local headers = {
    [":method"] = "POST",
    [":path"] = rpc,
    [":authority"] = "localhost",
    ["content-type"] = "application/grpc",
    te = "trailers",
    authorization = handle:headers():get("authorization"),
  }
  return handle:httpCall(backend, headers, frame, CALL_TIMEOUT_MS)
end

pages["/"] = function(handle)
  handle:respond({ [":status"] = "302", location = "/console" }, "")
end

pages["/healthz"] = function(handle)
  answer(handle, '{"ok":true}')
end

-- Asks each time instead of polling: the answer is never stale, and an idle stack stays idle.
pages["/readyz"] = function(handle)
  local silent = {}
  for _, backend in ipairs(deployment.backends) do
    local _, body = call(handle, backend, "/grpc.health.v1.Health/Check", HEALTH_CHECK)
    if body ~= SERVING then
      table.insert(silent, backend)
    end
  end
  if #silent > 0 then
    return errors.refuse(handle, "unavailable", "Not answering: " .. table.concat(silent, ", "))
  end
  answer(handle, '{"ok":true}')
end

-- The gateway cannot check a key. Whoever may use gRPC reflection may read this too.
pages["/openapi.json"] = function(handle)
  if guard.keys_are_on() then
    local headers, body = call(handle, deployment.backends[1], REFLECTION, LIST_SERVICES)
    if headers[":status"] ~= "200" then
      return errors.refuse(handle, "unavailable", "The key cannot be checked now; try again")
    elseif not body or body == "" then
      return errors.refuse(handle, "unauthenticated", errors.NEEDS_KEY)
    end
  end
  answer(handle, require("openapi").text)
end

return pages
