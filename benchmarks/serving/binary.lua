-- For wrk: posts a file whose first line is JSON and whose rest is binary tensors, and prints the result as JSON.
dofile((debug.getinfo(1, "S").source:sub(2):gsub("binary.lua$", "requests.lua")))
local body

function init(arguments)
  local content = io.open(arguments[1], "rb"):read("*a")
  body = wrk.format("POST", nil, { ["Inference-Header-Content-Length"] = tostring(content:find("\n")) }, content)
end

function request()
  return body
end
