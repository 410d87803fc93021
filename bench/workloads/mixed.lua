-- SPDX-License-Identifier: MIT
-- Calls, tables, strings and garbage, for as many rounds as the argument says.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local function tree(depth)
  return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end

local function primes(limit)
  local composite, count = {}, 0
  for i = 1, limit do composite[i] = false end
  for i = 2, limit do
    if not composite[i] then
      count = count + 1
      for j = i * i, limit, i do composite[j] = true end
    end
  end
  return count
end

local function words(seed)
  local list, letters = {}, 0
  for i = 1, 100 do
    seed = (seed * 1103515245 + 12345) % 2147483648
    list[i] = string.format("w%x", seed)
  end
  table.sort(list)
  for word in table.concat(list, " "):gmatch("%a+") do letters = letters + #word end
  return letters
end

local sum = 0
for round = 1, tonumber(arg[1]) do
  sum = sum + fib(22) + size(tree(11)) + primes(30000)
  for i = 1, 10 do sum = sum + words(round * 10 + i) end
end
print(sum)
