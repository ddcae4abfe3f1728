# frozen_string_literal: true

# A Bloom filter in this process's memory. docs/ruby.md describes every method.
#
# The extension defines add, add?, query, delete, empty?, approx_size, clear and invalidate, and the
# private methods that are called here.
class BloomFilter
  class << self
    def load(path) = allocate.__send__(:become_file, File.path(path))

    def parse(bytes) = allocate.__send__(:become_bytes, bytes)

    def _load(bytes) = parse(bytes)
  end

  def initialize(**options)
    become_new(Options.check(options))
  end

  alias << add
  alias include? query

  def add_many(keys)
    Keys.each_slice(keys) { |slice| add_array(slice) }
    self
  end

  def add_many?(keys) = add_array?(Keys.all(keys))

  def query_many(keys) = query_array(Keys.all(keys))

  def merge(other)
    take_in(other.is_a?(Handle) ? BloomFilter.parse(other.dump) : operand(other))
  end

  def |(other) = self.class.allocate.__send__(:become_union, self, operand(other))

  def &(other) = self.class.allocate.__send__(:become_intersection, self, operand(other))

  def ==(other) = other.is_a?(BloomFilter) && same_bits?(other)

  def info = { name: nil, **describe }

  def complete? = !fingerprint.zero?

  def rebuild(**options, &block)
    raise ArgumentError, "rebuild needs a block" unless block

    rebuild_from("", Options.check(options), &block)
  end

  def save(path, format: :native)
    write_file(File.path(path), format.to_s)
    self
  end

  def restore(path) = become_file(File.path(path))

  def dump(format: :native) = write_string(format.to_s)

  def _dump(_depth) = dump

  def encode_with(coder) = coder["dump"] = dump

  def init_with(coder) = become_bytes(coder["dump"])

  def as_json(*) = info.transform_keys(&:name)

  def inspect
    info => { kind:, scheme:, bits:, hashes: }
    "#<#{self.class} #{kind} #{scheme} bits=#{bits} hashes=#{hashes} approx_size=#{format("%.0f", approx_size)}>"
  rescue Unavailable
    "#<#{self.class} unavailable>"
  end

  private

  def initialize_copy(source) = become_copy(source)

  def rebuild_from(source, options)
    number = begin_rebuild(options)
    yield fresh_filter(number)
    commit_rebuild(number, source)
    self
  ensure
    abort_rebuild(number) if number
  end

  def operand(other)
    raise Unsupported, "| and & work on filters in memory; use merge" if other.is_a?(Handle)
    raise TypeError, "expected a BloomFilter, not #{other.class}" unless other.is_a?(BloomFilter)

    other
  end
end
