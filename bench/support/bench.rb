# frozen_string_literal: true

require_relative "chart"
require_relative "servers"
require_relative "timing"

# One suite of benchmarks. Its block measures, and adds rows to the table.
class Bench
  include Servers
  include Timing

  ROUNDS = Integer(ENV.fetch("ROUNDS", 5))

  class << self
    def suites = @suites ||= {}

    def suite(name, by_default: true, &block) = suites[name] = [by_default, block]

    def run(names)
      names ||= suites.select { |_, (by_default)| by_default }.keys
      rows = names.flat_map do |name|
        _, block = suites.fetch(name) { abort "there is no benchmark #{name}; there are #{suites.keys.join(", ")}" }
        warn "running #{name}"
        new.run(block)
      end
      puts "", "| work | against | ours | theirs | ratio | target |", "|#{" --- |" * 6}"
      rows.each { |row| puts "| #{row.join(" | ")} |" }
      File.write(ENV.fetch("CHART"), Chart.draw(rows)) if ENV.key?("CHART")
    end
  end

  def run(block)
    @rows = []
    Dir.mktmpdir("bench") do |directory|
      @directory = directory
      instance_eval(&block)
    ensure
      stop_servers
    end
    @rows
  end

  private

  def path(name) = File.join(@directory, name)

  # Runs every contender once a round, in turn, and returns the median of each of its figures.
  def interleave(contenders, rounds: ROUNDS)
    results = Array.new(rounds) { contenders.transform_values(&:call) }
    contenders.to_h { |name, _| [name, median(results.map { |round| round[name] })] }
  end

  def median(values)
    values.first.is_a?(Array) ? values.transpose.map { |each| median(each) } : values.sort[values.size / 2]
  end

  # `target` is a Range for the ratio. For times, `speed` makes the ratio say how many times faster we are.
  def compare(work, against, ours, theirs, unit, target = nil, speed: false)
    return @rows << [work, against, figure(ours, unit), "not run", "", ""] unless theirs

    ratio = speed ? theirs.fdiv(ours) : ours.fdiv(theirs)
    wanted = target && (target.begin ? "≥ #{target.begin}" : "≤ #{target.end}")
    wanted += ", missed" unless target.nil? || target.cover?(ratio)
    @rows << [work, against, figure(ours, unit), figure(theirs, unit), format("%.2f", ratio), wanted]
  end

  def figure(value, unit)
    text = value >= 100 ? value.round.to_s.gsub(/\B(?=(\d{3})+\z)/, ",") : format("%.3g", value)
    "#{text} #{unit}".strip
  end
end
