# frozen_string_literal: true

# Which keys must be present, as all processes see it. Each writer adds its keys in order, so three
# numbers tell: how many it has tried to add, how many were acknowledged, and how many a rebuild has
# let go. A number is kept as the size of a sparse file, which changes atomically.
class Ledger
  TTL = 60

  def initialize(directory, writers)
    @directory = directory
    @writers = writers
    @files = Hash.new { |files, name| files[name] = File.open(File.join(directory, name.join("-")), "a") }
    %i[tried acknowledged released checked].product(writers) { |name| @files[name] }
    @losses = File.join(directory, "losses").tap { |path| File.write(path, "") }
  end

  attr_reader :writers

  def [](*name) = @files[name].size

  def []=(*name, number)
    @files[name].truncate(number)
  end

  def total(count) = writers.sum { |writer| self[count, writer] }

  def keys(writer, numbers) = numbers.map { |number| "#{writer}-#{number}" }

  def owed(writer) = self[:released, writer]...self[:acknowledged, writer]

  # What a rebuild must scan, once it has begun.
  def source(writer) = self[:released, writer]...self[:tried, writer]

  # A writer calls this before it adds the keys from `number` on, about once a second.
  def note_time(writer, number)
    File.write(times(writer), [number, Time.now.to_f].pack("Q<E"), mode: "ab")
  end

  # Notes those of the keys that the block finds absent, unless they have been let go or may have expired.
  def check(writer, numbers, filter)
    answers = yield keys(writer, numbers)
    absent = numbers.zip(answers).filter_map { |number, present| number unless present }
    return if absent.empty?

    least = [self[:released, writer], filter.name == "expiring" ? first_within_ttl(writer) : 0].max
    lost = absent.select { |number| number >= least }
    File.write(@losses, "#{filter.inspect} lacks #{keys(writer, lost.first(5))}\n", mode: "a") if lost.any?
  end

  def losses = File.read(@losses)

  private

  def times(writer) = File.join(@directory, "times-#{writer}")

  def first_within_ttl(writer)
    notes = File.binread(times(writer)).scan(/.{16}/mn).map { |note| note.unpack("Q<E") }
    notes.find { |_, time| time > Time.now.to_f - TTL }&.first || Float::INFINITY
  end
end
