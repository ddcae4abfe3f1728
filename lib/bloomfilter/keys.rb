# frozen_string_literal: true

class BloomFilter
  # Turns any Enumerable of keys into the Arrays that batches work on.
  #
  # Each String is fixed as it arrives, because a source may yield one buffer again and again.
  module Keys
    SLICE = 10_000

    class << self
      def all(keys)
        keys.is_a?(Array) ? keys : [].tap { |all| each(keys) { |key| all << key } }
      end

      # Holds one slice at a time, so the source may be larger than memory.
      def each_slice(keys)
        return yield(keys) if keys.is_a?(Array)

        slice = []
        each(keys) do |key|
          slice << key
          yield slice.slice!(0..) if slice.size == SLICE
        end
        yield slice
      end

      private

      def each(keys)
        raise TypeError, "keys must be an Enumerable, not #{keys.class}" unless keys.is_a?(Enumerable)

        keys.each_entry { |key| yield Native.fixed_key(key) }
      end
    end
  end
end
