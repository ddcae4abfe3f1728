# frozen_string_literal: true

# One process of the load. It adds its own keys to every filter, and checks everybody's.
class Worker
  REST = 0.01

  def initialize(ledger, writer, filters)
    @ledger = ledger
    @writer = writer
    @filters = filters
  end

  def run
    parent = Process.ppid
    while Process.ppid == parent
      write
      read(@ledger.writers.sample)
      sleep REST
    end
  end

  private

  def write
    first = @ledger[:acknowledged, @writer]
    numbers = first...(first + [1, 1, rand(2..100)].sample)
    @ledger[:tried, @writer] = [numbers.end, @ledger[:tried, @writer]].max
    note_time(first)
    keys = @ledger.keys(@writer, numbers)
    @filters.each { |filter| Soak.patiently { add(filter, keys) } }
    @ledger[:acknowledged, @writer] = numbers.end
  end

  def note_time(number)
    second = Time.now.to_i
    @ledger.note_time(@writer, number) unless @second == second
    @second = second
  end

  # `add?` promises nothing about how long an expiring filter keeps a key that looks seen.
  def add(filter, keys)
    asking = filter.name != "expiring" && [true, false].sample
    return filter.public_send(asking ? :add? : :add, keys.first) if keys.one?

    filter.public_send(asking ? :add_many? : :add_many, keys)
  end

  def read(writer)
    owed = @ledger.owed(writer)
    return if owed.none?

    numbers = Array.new(9) { rand(owed) }
    @filters.each do |filter|
      @ledger.check(writer, numbers, filter) do |(first, *rest)|
        Soak.patiently { [filter.query(first), *filter.query_many(rest)] }
      end
    end
    @ledger[:checked, @writer] += numbers.size * @filters.size
  end
end
