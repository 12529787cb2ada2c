-- Without keys, only this machine's own programs and Rota's own pages may call. Any web page can
-- send a request to loopback, or point its own name at it; its Origin or Host gives it away.
local deployment = require("deployment")

local guard = {}

local function split(authority)
  local name, port = authority:match("^(.*):(%d+)$")
  return (name or authority):gsub("%.$", ""), port
end

local function is_loopback(name)
  return name == "localhost"
    or name == "[::1]"
    or name:find("^[%w.-]+%.localhost$") ~= nil
    or name:find("^127%.%d+%.%d+%.%d+$") ~= nil
end

local function is_own(origin, port)
  local name, origin_port = split(origin:match("^https?://(.*)$") or "")
  return is_loopback(name) and origin_port == port
end

-- The file can appear while Envoy runs, so it is looked for each time.
function guard.keys_are_on()
  if deployment.always_keys then
    return true
  end
  local file = io.open(deployment.keys_path)
  return file ~= nil and file:close()
end

-- Why the request is refused, or nil.
function guard.objection(host, origin)
  local name, port = split(host:lower())
  local objection
  if not is_loopback(name) then
    objection = "Without keys the Host header must be a loopback name, such as localhost"
  elseif origin and not deployment.origins[origin] and not is_own(origin:lower(), port) then
    objection = "Without keys the Origin header must be Rota's own or in ROTA_CORS_ORIGINS"
  end
  if objection and not guard.keys_are_on() then
    return objection
  end
end

return guard
