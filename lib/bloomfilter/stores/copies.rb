# frozen_string_literal: true

require "securerandom"

class BloomFilter
  module Stores
    # What the stores in other processes share in moving whole filters.
    module Copies
      private

      # The block writes a temporary file, which takes the name once its checksum is right.
      def download_to(path, &block)
        path = File.realdirpath(path)
        temporary = File.join(File.dirname(path), ".bloomfilter-#{SecureRandom.hex(6)}")
        File.open(temporary, "wbx", &block)
        Native.adopt_file(temporary, path)
        self
      ensure
        File.delete(temporary) if temporary && File.exist?(temporary)
      end

      def checked_format(format)
        raise ArgumentError, "format must be native or classic" unless %w[native classic].include?(format.to_s)

        format.to_s
      end

      def dump_of(other)
        raise TypeError, "expected a BloomFilter, not #{other.class}" unless other in BloomFilter | Handle

        other.dump
      end
    end
  end
end
