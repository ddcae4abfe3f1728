# frozen_string_literal: true

require_relative "servers"

# One suite of benchmarks. Its block measures, and adds rows to the table.
class Bench
  include Servers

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

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def seconds
    started = now
    yield
    now - started
  end

  # Runs every contender once a round, in turn, and returns the median of each.
  def interleave(contenders, rounds: ROUNDS)
    results = Array.new(rounds) { contenders.transform_values(&:call) }
    contenders.to_h { |name, _| [name, results.map { |round| round[name] }.sort[rounds / 2]] }
  end

  # A `while` loop, since a block would cost more than some of the calls that it times.
  def nanoseconds_each(subject, call, keys)
    loop_over = eval(<<~RUBY, binding, __FILE__, __LINE__ + 1) # rubocop:disable Security/Eval
      # ->(subject, keys) { i = -1; n = keys.size; subject.add(keys[i]) while (i += 1) < n }
      ->(subject, keys) { i = -1; n = keys.size; subject.#{call}(keys[i]) while (i += 1) < n }
    RUBY
    GC.start
    seconds { loop_over.call(subject, keys) } * 1e9 / keys.size
  end

  def keys_of_24_bytes(count, prefix = "user") = as_read(Array.new(count) { |n| format("#{prefix}-%014d@a.io", n) })

  # Strings that lie in memory in their order, like the lines of a file. Were they scattered, every
  # contender would mostly be timed fetching its key.
  def as_read(keys)
    text = keys.join
    keys.clear
    GC.start
    text.unpack("a24" * (text.size / 24)).each(&:freeze)
  end

  # `target` is a Range for the ratio. For times, `speed` makes the ratio say how many times faster we are.
  def compare(work, against, ours, theirs, unit, target = nil, speed: false)
    return @rows << [work, against, figure(ours, unit), "not run", "", ""] unless theirs

    ratio = speed ? theirs.fdiv(ours) : ours.fdiv(theirs)
    wanted = target && "#{target.begin ? "≥ #{target.begin}" : "≤ #{target.end}"}#{unless target.cover?(ratio)
                                                                                     ", missed"
                                                                                   end}"
    @rows << [work, against, figure(ours, unit), figure(theirs, unit), format("%.2f", ratio), wanted]
  end

  def figure(value, unit)
    text = value >= 100 ? value.round.to_s.gsub(/\B(?=(\d{3})+\z)/, ",") : format("%.3g", value)
    "#{text} #{unit}".strip
  end
end
