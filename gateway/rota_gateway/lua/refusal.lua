-- Bad input, raised where it is found and answered by the filter.
local refusal = {}

function refusal.raise(format, ...)
  error({ refused = string.format(format, ...) })
end

-- A caller's text, short enough to stand in an error and never cut inside a character.
function refusal.quote(text)
  if #text > 80 then
    text = text:sub(1, 81):gsub("[^\128-\191][\128-\191]*$", "") .. "…"
  end
  return '"' .. text .. '"'
end

return refusal
