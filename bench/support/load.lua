-- wrk's requests. Arguments: route, bytes in a key, requests sent at once, keys in a batch (0 for
-- single keys), and the number of this run. No single key is sent twice, so every add is a new one.
local next_request

function init(args)
  local route, bytes, depth, batch = args[1], tonumber(args[2]), tonumber(args[3]), tonumber(args[4])
  local pad = string.rep("k", bytes - 15) .. string.format("%03d", tonumber(args[5]))
  local count = 1e11

  if batch > 0 then
    -- Built ahead, since building them would take wrk longer than bloomd takes to answer.
    local requests = {}
    for i = 1, 500 do
      local keys = {}
      for j = 1, batch do
        count = count + 1
        keys[j] = pad .. count .. "\n"
      end
      requests[i] = wrk.format("POST", route, nil, table.concat(keys))
    end
    next_request = function()
      count = count + 1
      return requests[count % #requests + 1]
    end
  else
    local before, after = "GET " .. route .. "?e=" .. pad, " HTTP/1.1\r\nHost: localhost\r\n\r\n"
    next_request = function()
      local requests = ""
      for _ = 1, depth do
        count = count + 1
        requests = requests .. before .. count .. after
      end
      return requests
    end
  end
end

function request()
  return next_request()
end
