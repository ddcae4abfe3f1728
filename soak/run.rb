# frozen_string_literal: true

# Runs the soak test for ARGV[0] minutes. docs/testing.md describes it.

require "bloomfilter"
require "tmpdir"
require_relative "soak"

troubles = Dir.mktmpdir("soak") { |directory| Soak.new(directory).run(Float(ARGV.fetch(0)) * 60) }
troubles.empty? ? puts("No acknowledged key was lost.") : abort(troubles.join("\n"))
