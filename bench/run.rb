# frozen_string_literal: true

# Runs the benchmarks and prints one table of ratios. docs/performance.md gives the method.

require "bloomfilter"
require "json"
require "timeout"
require "tmpdir"
require_relative "support/bench"

$stdout.sync = true
Dir[File.join(__dir__, "*.rb")].each { |file| require file unless File.identical?(file, __FILE__) }
Bench.run(ENV.fetch("ONLY", nil)&.split(","))
