# frozen_string_literal: true

# Times the gem named in the first argument, which must be on the load path, and prints the
# nanoseconds of an add and of a query. Each gem needs a process of its own: their constants clash.

require_relative "timing"

KEYS = 1_000_000
# What to require, how to make a filter for an error rate of 0.001, and the method that adds.
feature, make, add = {
  "ours" => ["bloomfilter", -> { BloomFilter.new(capacity: KEYS) }, :add],
  "bloom_fit" => ["bloom_fit", -> { BloomFit.new(capacity: KEYS, false_positive_rate: 0.001) }, :add],
  "bloom-filter" => ["bloom-filter", -> { BloomFilter.new(size: KEYS, error_rate: 0.001) }, :insert],
  "bloomfilter-rb" =>
    ["bloomfilter-rb", -> { BloomFilter::Native.new(size: 14_377_588, hashes: 10, bucket: 1) }, :insert]
}.fetch(ARGV.first)
require feature

timer = Object.new.extend(Timing)
keys = timer.keys_of_24_bytes(KEYS)
probes = timer.half_present(keys)
rounds = Array.new(3) do
  filter = make.call
  [timer.nanoseconds_each(filter, add, keys), timer.nanoseconds_each(filter, :include?, probes)]
end
puts(rounds.transpose.map { |times| times.sort[1] })
