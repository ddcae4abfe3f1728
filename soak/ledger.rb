# frozen_string_literal: true

# Which keys must be present, as all processes see it. Each writer adds its keys in order, so three
# numbers tell: how many it has tried to add, how many were acknowledged, and how many a rebuild has
# let go. A number is kept as the size of a sparse file, which changes atomically.
class Ledger
  def initialize(directory, writers)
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

  # Notes those of the keys that the block finds absent, unless they were let go meanwhile.
  def check(writer, numbers, where)
    answers = yield keys(writer, numbers)
    released = self[:released, writer]
    lost = numbers.zip(answers).filter_map { |number, present| number if !present && number >= released }
    File.write(@losses, "#{where} lacks #{keys(writer, lost.first(5))}\n", mode: "a") if lost.any?
  end

  def losses = File.read(@losses)
end
