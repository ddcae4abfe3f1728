# frozen_string_literal: true

# One call at a time from Ruby, over TCP.
Bench.suite("client") do
  require "redis"

  daemon = bloomd("--capacity", 1_000_000, path("filter"))
  keys = keys_of_24_bytes(20_000)
  targets = keys.map { |key| "/check?e=#{URI.encode_www_form_component(key)}" }
  filter = daemon.connect
  http = Net::HTTP.start("127.0.0.1", daemon.port, nil, keep_alive_timeout: 60)
  store = Redis.new(url: redis.url)

  times = on_client_core do
    interleave({ ours: -> { nanoseconds_each(filter, :query, keys) / 1000 },
                 net_http: -> { nanoseconds_each(http, :get, targets) / 1000 },
                 redis: -> { nanoseconds_each(store, :get, keys) / 1000 } })
  end
  compare "`query` over TCP", "keep-alive Net::HTTP", times[:ours], times[:net_http], "µs", 1.8.., speed: true
  compare "`query` over TCP", "`GET` through the redis gem", times[:ours], times[:redis], "µs", 1.., speed: true
end
