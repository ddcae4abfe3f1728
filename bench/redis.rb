# frozen_string_literal: true

# A filter of 10 million keys in Redis, with the server on one core and Ruby on the other.
Bench.suite("redis") do
  require "redis"

  client = Redis.new(url: redis.url)
  held = keys_of_24_bytes(10_000)
  BloomFilter.new(capacity: 10_000_000).add_many(1..9_500_000).add_many(held).save(path("filter"))
  filter = BloomFilter.connect(client, name: "bench").restore(path("filter"))
  client.mset(*held.flat_map { |key| [key, "1"] })
  theirs = ENV.fetch("BLOOMFILTER_RB", nil)&.then do |library|
    # Under a module of its own, since its name is ours.
    require "zlib"
    home = Module.new
    %w[filter redis].each { |file| load(File.join(library, "bloomfilter", "#{file}.rb"), home) }
    peer = home::BloomFilter::Redis.new(db: client, size: 143_775_876, hashes: 10, namespace: "theirs")
    held.each { |key| peer.insert(key) }
    -> { nanoseconds_each(peer, :include?, held) / 1000 }
  end
  fresh = (0..).lazy.map { |round| keys_of_24_bytes(held.size, format("n%03d", round)) }
  batched = ->(call, keys) { seconds { filter.public_send(call, keys) } * 1e6 / keys.size }

  times = on_client_core do
    interleave({ get: -> { nanoseconds_each(client, :get, held) / 1000 },
                 query: -> { nanoseconds_each(filter, :query, held) / 1000 },
                 theirs:,
                 add: -> { nanoseconds_each(filter, :add, fresh.next) / 1000 },
                 query_many: -> { batched.call(:query_many, held) },
                 add_many: -> { batched.call(:add_many, fresh.next) } }.compact, rounds: 11)
  end
  compare "`query` hit in Redis", "`GET` through the same client", times[:query], times[:get], "µs", ..1.25
  compare "`query` hit in Redis", "bloomfilter-rb's Redis filter", times[:query], times[:theirs], "µs", 2.., speed: true
  compare "`query_many` in Redis, a key", "`query`", times[:query_many], times[:query], "µs", 5.., speed: true
  compare "`add_many` in Redis, a new key", "`add`", times[:add_many], times[:add], "µs", 5.., speed: true
end
