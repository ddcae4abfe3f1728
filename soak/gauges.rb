# frozen_string_literal: true

# The memory, descriptors and mappings of long-lived processes, from Linux's /proc.
class Gauges
  # How much the median of the last third of a run may pass that of the middle third.
  SLACK = { "MiB" => 2, "descriptors" => 2, "mappings" => 8 }.freeze

  def initialize = @samples = Hash.new { |samples, name| samples[name] = [] }

  def sample(name, pid)
    @samples[[name, "MiB"]] << (File.read("/proc/#{pid}/status")[/VmRSS:\s+(\d+)/, 1].to_i / 1024.0).round(1)
    @samples[[name, "descriptors"]] << Dir.children("/proc/#{pid}/fd").size
    @samples[[name, "mappings"]] << File.foreach("/proc/#{pid}/maps").count
  end

  def report = thirds.map { |(name, unit), medians| "#{name}, #{unit}: #{medians.join(", ")}" }

  # Ruby takes a few minutes to reach its size, so a short run cannot tell.
  def growing
    judged = thirds.select { |gauge, _| @samples[gauge].size >= 60 }
    judged.select { |(_, unit), (_, middle, last)| last > (middle * 1.05) + SLACK.fetch(unit) }
          .map { |gauge, _| "#{gauge.join(", ")} kept growing" }
  end

  private

  def thirds
    @samples.transform_values do |values|
      values.each_slice(values.size.fdiv(3).ceil).map { |third| third.sort[third.size / 2] }
    end
  end
end
