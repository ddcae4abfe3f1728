# frozen_string_literal: true

# Mapped reads of a million keys, beside the same filter in memory and the query that it spares.
Bench.suite("mapped") do
  keys = keys_of_24_bytes(1_000_000)
  probes = half_present(keys)
  missing = keys_of_24_bytes(5000, "none").map { |email| { email: } }
  bloomd("--capacity", keys.size, "--socket", path("socket"), path("filter"), tcp: false)
  mapped = BloomFilter.connect("unix://#{path("socket")}").add_many(keys)
  memory = BloomFilter.new(capacity: keys.size).add_many(keys)
  raise "the filter is not mapped" unless mapped.info[:mapped]

  users = million_users

  times = interleave({ mapped: -> { nanoseconds_each(mapped, :query, probes) },
                       memory: -> { nanoseconds_each(memory, :query, probes) },
                       database: -> { nanoseconds_each(users, :find_by, missing) } }, rounds: 11)
  compare "mapped `query`", "`query` in memory", times[:mapped], times[:memory], "ns", ..1.5
  compare "mapped `query`", "a `find_by` miss on PostgreSQL", times[:mapped], times[:database], "ns", 500.., speed: true
end
