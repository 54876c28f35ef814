-- For wrk: posts the lines of a file in turn to the models m0, m1 and so on, whose popularity follows Zipf's law.
dofile(debug.getinfo(1).source:match("@(.*/)") .. "requests.lua")

local DRAWS = 200000
local requests = {}
local sent = 0

function init(arguments)
  local bodies, cumulative, sum = {}, {}, 0
  for body in io.lines(arguments[1]) do
    bodies[#bodies + 1] = body
  end
  for rank = 1, tonumber(arguments[2]) do
    sum = sum + 1 / rank
    cumulative[rank] = sum
  end
  math.randomseed(1)
  for draw = 1, DRAWS do
    local point, low, high = math.random() * sum, 1, #cumulative
    while low < high do
      local middle = math.floor((low + high) / 2)
      if cumulative[middle] < point then low = middle + 1 else high = middle end
    end
    local path = "/v2/models/m" .. (low - 1) .. "/infer"
    requests[draw] = wrk.format("POST", path, { ["Content-Type"] = "application/json" }, bodies[draw % #bodies + 1])
  end
end

function request()
  sent = sent + 1
  return requests[sent % DRAWS + 1]
end
