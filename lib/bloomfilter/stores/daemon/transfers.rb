# frozen_string_literal: true

require "securerandom"

class BloomFilter
  module Stores
    class Daemon < Handle
      # Whole filters, to and from bloomd.
      module Transfers
        def dump(format: :native)
          join
          bytes = @client.call("GET", snapshot_path(format), patient: true)
          downloaded { Native.check_snapshot(bytes) }
          bytes
        end

        # Streams to a temporary file, which takes the name once its checksum is right.
        def save(path, format: :native)
          join
          path = File.realdirpath(path)
          temporary = File.join(File.dirname(path), ".bloomfilter-#{SecureRandom.hex(6)}")
          File.open(temporary, "wbx") { |file| @client.call("GET", snapshot_path(format), into: file, patient: true) }
          downloaded { Native.adopt_file(temporary, path) }
          self
        ensure
          File.delete(temporary) if temporary && File.exist?(temporary)
        end

        def merge(other)
          raise TypeError, "expected a BloomFilter, not #{other.class}" unless other in BloomFilter | Handle

          manage("POST", "/merge", body: other.dump, repeatable: true)
        end

        def restore(path)
          File.open(path, "rb") do |file|
            # A snapshot with a journal beside it is not the whole filter.
            body = Native.journalled?(File.path(path)) ? BloomFilter.load(path).dump : file
            describe("PUT", "/snapshot", body:, patient: true)
          end
          contacted(self)
        end

        private

        def snapshot_path(format)
          raise ArgumentError, "format must be native or classic" unless %w[native classic].include?(format.to_s)

          "#{@path}/snapshot?format=#{format}"
        end

        def downloaded
          yield
        rescue CorruptSnapshot
          @client.unexpected!
        end
      end
    end
  end
end
