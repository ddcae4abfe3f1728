# frozen_string_literal: true

# In memory beside other gems. Each variable gives the lib directory of one that has been built.
# BASELINE gives that of another build of ours.
Bench.suite("gems") do
  peers = { "bloom_fit" => "BLOOM_FIT", "bloom-filter" => "BLOOM_FILTER", "bloomfilter-rb" => "BLOOMFILTER_RB" }
  libraries = peers.merge("ours, baseline" => "BASELINE").transform_values { |variable| ENV.fetch(variable, nil) }
  libraries = libraries.compact.merge("ours" => File.expand_path("../lib", __dir__))
  script = File.join(__dir__, "support", "one_gem.rb")

  times = interleave(libraries.to_h do |name, library|
    command = [RbConfig.ruby, "-I#{library}", script, name.delete_suffix(", baseline")]
    [name, -> { IO.popen(command, &:readlines).map { |line| Float(line) } }]
  end)
  %w[add query].each_with_index do |call, nth|
    ours = times["ours"][nth]
    peers.each_key { |name| compare "`#{call}`", name, ours, times[name]&.at(nth), "ns", 2.5.., speed: true }
    baseline = times["ours, baseline"]
    compare "`#{call}`", "the baseline build", ours, baseline[nth], "ns", 1.., speed: true if baseline
  end
end
