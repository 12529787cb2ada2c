-- The generated contract, with its names resolved to tables, and the lookup of a route.
local contract = require("contract")

local schema = { by_rpc = {} }

for _, message in pairs(contract.messages) do
  message.by_name, message.nullables = {}, {}
  for _, field in ipairs(message.fields) do
    field.message = contract.messages[field.message]
    message.by_name[field.name], message.by_name[field.proto_name] = field, field
    if field.nullable or field.nullable_with then
      table.insert(message.nullables, field)
    end
  end
end

for _, resource in ipairs(contract.resources) do
  for _, route in pairs(resource.routes) do
    route.request, route.reply = contract.messages[route.request], contract.messages[route.reply]
    schema.by_rpc[route.rpc] = route
  end
end

-- The resource at a path, and the text of the path's variables, still percent-encoded.
function schema.find(path)
  path = path:gsub("%%3[aA]", ":")
  for _, resource in ipairs(contract.resources) do
    if path:find(resource.pattern) then
      return resource, { path:match(resource.pattern) }
    end
  end
end

return schema
