# frozen_string_literal: true

# Keys, and the time that calls with them take.
module Timing
  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def seconds
    started = now
    yield
    now - started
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

  # As many keys, of which half are among `keys`, in no pattern.
  def half_present(keys)
    present = Array.new(keys.size, &:even?).shuffle(random: Random.new(1))
    as_read(keys.zip(present).map { |key, use| use ? key : key.sub("user", "none") })
  end
end
