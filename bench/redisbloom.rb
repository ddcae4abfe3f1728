# frozen_string_literal: true

# Beside RedisBloom, whose module REDISBLOOM gives. Both filters hold their 10 million keys, and the
# keys asked for are absent. The two need different load generators, so the rates are for a second of
# the server's own CPU time, which a slow generator cannot lower.
Bench.suite("redisbloom") do
  daemon = bloomd("--capacity", 10_000_000, path("filter"))
  daemon.connect.add_many(1..10_000_000).snapshot
  key = ->(bytes, filler = "k") { "#{filler * (bytes - 12)}__rand_int__" }
  if (library = ENV.fetch("REDISBLOOM", nil))
    server = redis("--loadmodule", library)
    benchmark = lambda do |requests, depth, *command|
      system(*Servers::CLIENT_CORE, "redis-benchmark", "-p", server.port.to_s, "-c", "32", "-r", "2000000000",
             "-n", requests.to_s, "-P", depth.to_s, *command, out: File::NULL, exception: true)
    end
    server.cli("BF.RESERVE", "f", 0.001, 10_000_000)
    benchmark.call(9900, 1, "BF.MADD", "f", *Array.new(1000, key.call(24, "m")))
  end

  cases = [["`/check`", "BF.EXISTS", 1, 200_000, { depth: 1 }],
           ["`/check`, 16 deep", "BF.EXISTS", 1, 1_000_000, { depth: 16 }],
           ["batches of 1,000 keys", "BF.MEXISTS", 5, 3000, { key_bytes: 24, batch: 1000 }]]
  cases.each do |work, command, least, count, load|
    route = load[:batch] ? "/filters/default/check" : "/check"
    keys = Array.new(load.fetch(:batch, 1), key.call(load.fetch(:key_bytes, 300)))
    ours = -> { for_each_cpu_second(daemon.pid) { wrk(daemon.port, route, **load).first * Servers::SECONDS } }
    theirs = lambda {
      for_each_cpu_second(server.pid) do
        benchmark.call(count, load.fetch(:depth, 1), command, "f", *keys) && (count * keys.size)
      end
    }
    rates = interleave({ ours:, theirs: (theirs if library) }.compact)
    compare work, "RedisBloom `#{command}`", rates[:ours], rates[:theirs], "keys/s", least..nil
  end
end
