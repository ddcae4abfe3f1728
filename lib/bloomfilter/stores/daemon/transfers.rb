# frozen_string_literal: true

require_relative "../copies"

class BloomFilter
  module Stores
    class Daemon < Handle
      # Whole filters, to and from bloomd.
      module Transfers
        include Copies

        def dump(format: :native)
          join
          bytes = @client.call("GET", snapshot_path(format), patient: true)
          downloaded { Native.check_snapshot(bytes) }
          bytes
        end

        def save(path, format: :native)
          join
          downloaded do
            download_to(path) { |file| @client.call("GET", snapshot_path(format), into: file, patient: true) }
          end
        end

        def merge(other) = manage("POST", "/merge", body: dump_of(other), repeatable: true)

        def restore(path)
          File.open(path, "rb") do |file|
            # A snapshot with a journal beside it is not the whole filter.
            body = Native.journalled?(File.path(path)) ? BloomFilter.load(path).dump : file
            describe("PUT", "/snapshot", body:, patient: true)
          end
          contacted(self)
        end

        private

        def snapshot_path(format) = "#{@path}/snapshot?format=#{checked_format(format)}"

        def downloaded
          yield
        rescue CorruptSnapshot
          @client.unexpected!
        end
      end
    end
  end
end
