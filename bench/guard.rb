# frozen_string_literal: true

# `bloom_find_by` beside `find_by`, on a million rows. Short turns keep the two on an equal footing.
Bench.suite("guard") do
  users = million_users
  require "bloomfilter/active_record"
  bloomd("--dir", path("data"), "--socket", path("socket"), tcp: false)
  BloomFilter.configure(url: "unix://#{path("socket")}", single_host: true)
  users.bloom_filter :email, capacity: 1_000_000
  users.rebuild_bloom_filter(:email)
  misses, hits = %w[none user].map { |prefix| keys_of_24_bytes(1000, prefix).map { |email| { email: } } }

  contenders = { miss: misses, hit: hits }.to_a.product(%i[bloom_find_by find_by]).to_h do |(kind, conditions), call|
    [[kind, call], -> { nanoseconds_each(users, call, conditions) / 1000 }]
  end
  times = interleave(contenders, rounds: 31)
  compare "a guarded miss", "`find_by`", times[%i[miss bloom_find_by]], times[%i[miss find_by]], "µs", 30.., speed: true
  compare "a guarded hit", "`find_by`", times[%i[hit bloom_find_by]], times[%i[hit find_by]], "µs", ..1.05
end
