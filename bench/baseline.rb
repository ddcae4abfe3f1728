# frozen_string_literal: true

# Fixed filters beside those of another build, whose lib directory is in BASELINE. Each timing is a
# process of its own, since two builds cannot share one.
Bench.suite("baseline", by_default: false) do
  script = <<~RUBY
    keys = Array.new(1_000_000) { |n| format("user-%014d@a.io", n) }.join.unpack("a24" * 1_000_000)
    filter = BloomFilter.new(capacity: keys.size)
    calls = { add: -> { i = -1; filter.add(keys[i]) while (i += 1) < 1_000_000 },
              query: -> { i = -1; filter.query(keys[i]) while (i += 1) < 1_000_000 },
              many: -> { filter.query_many(keys) } }
    puts Array.new(9) { Benchmark.realtime(&calls.fetch(ARGV[0].to_sym)) }.min * 1000
  RUBY
  builds = { ours: File.expand_path("../lib", __dir__), theirs: ENV.fetch("BASELINE") }

  { add: "`add`", query: "`query`", many: "`query_many`" }.each do |call, work|
    times = interleave(builds.transform_values do |lib|
      lambda {
        Float(IO.popen([RbConfig.ruby, "-I#{lib}", "-rbloomfilter", "-rbenchmark", "-e", script, call.to_s], &:read))
      }
    end)
    compare work, "the baseline build", times[:ours], times[:theirs], "ns"
  end
end
