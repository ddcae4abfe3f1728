# frozen_string_literal: true

require "set"

# The in-memory filter from Ruby. Half of the keys queried are present, in a shuffled order.
Bench.suite("memory") do
  keys = keys_of_24_bytes(1_000_000)
  probes = half_present(keys)
  filter = set = nil

  times = interleave(
    { add: -> { nanoseconds_each(filter = BloomFilter.new(capacity: keys.size), :add, keys) },
      set_add: -> { nanoseconds_each(set = Set.new, :add, keys) },
      query: -> { nanoseconds_each(filter, :query, probes) },
      set_query: -> { nanoseconds_each(set, :include?, probes) },
      many: -> { seconds { filter.query_many(probes) } * 1e9 / probes.size } }, rounds: 11
  )
  compare "`add`", "`Set#add`", times[:add], times[:set_add], "ns", 4.., speed: true
  compare "`query`", "`Set#include?`", times[:query], times[:set_query], "ns", 4.., speed: true
  compare "`query_many`, a key", "`query`", times[:many], times[:query], "ns", 2.., speed: true

  before = GC.stat(:total_allocated_objects)
  keys.each { |key| filter.add(key).query(key) }
  compare "objects allocated by `add` and `query`", "calls made", GC.stat(:total_allocated_objects) - before,
          2 * keys.size, "", ..0.001
end
