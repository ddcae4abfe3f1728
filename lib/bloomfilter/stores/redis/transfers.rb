# frozen_string_literal: true

require "stringio"
require_relative "../copies"
require_relative "upload"

class BloomFilter
  module Stores
    class Redis < Handle
      # Whole filters, to and from Redis, a shard at a time.
      module Transfers
        include Copies

        def dump(format: :native) = StringIO.new(+"").binmode.tap { |out| download(out, format) }.string

        def save(path, format: :native) = download_to(path) { |file| download(file, format) }

        # A rebuild that was under way, or that finished meanwhile, must get the keys too.
        def merge(other)
          bytes = dump_of(other)
          join
          loop do
            before = generations
            before.each { |shards| shards.layout.check_merge(bytes) }
            whole = before.map { |shards| Upload.new(StringIO.new(bytes)).into(shards) }.first
            next @record.after_missing(before.first) unless whole

            return self if (generations.map(&:generation) - before.map(&:generation)).empty?
          end
        end

        def restore(path)
          File.open(path, "rb") do |file|
            # A snapshot with a journal beside it is not the whole filter.
            input = Native.journalled?(File.path(path)) ? StringIO.new(BloomFilter.load(path).dump) : file
            upload = Upload.new(input)
            @record.overwrite(upload.layout) { |shards| upload.into(shards) or raise Replacement.over }
          end
          contacted(self)
        end

        private

        def download(out, format)
          raise Unsupported, "the classic format holds only md6 filters" if checked_format(format) == "classic"

          join
          on_live do |shards|
            out.truncate(out.rewind)
            checksum = Native::Checksum.new
            write = ->(bytes) { out << checksum.update(bytes) }
            write.call(shards.layout.header) && shards.each_chunk(&write) && (out << checksum.digest)
          end
        end

        def generations = @record.load.then { |entry| [entry.live, entry.fresh].compact }
      end
    end
  end
end
