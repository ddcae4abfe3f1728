# frozen_string_literal: true

class BloomFilter
  module Stores
    class Daemon < Handle
      # A filter in a bloomd on this machine. Reads use its bits in place when they can, and HTTP
      # when they cannot; writes always use HTTP.
      class Mapped < Daemon
        # Seconds before we ask again for a mapping that could not be had.
        RETRY_AFTER = 1

        alias query_remotely query
        private :query_remotely
        include Native::MappedQuery
        alias include? query

        def initialize(...)
          super
          @view = Native::View.new
          @attempt = { not_before: 0 }
        end

        def query_many(keys)
          answers = nil
          Keys.each_slice(keys) do |slice|
            found = (@view.query_array(slice) if mapped?) || super(slice)
            answers = answers ? answers.concat(found) : found
          end
          answers
        end

        private

        attr_reader :view

        def fingerprint = (@view.fingerprint if mapped?) || super

        def vouch_absent(key) = @view.vouch_absent(key) || (@view.vouch_absent(key) if mapped?) || super

        def query_unmapped(key)
          answers = @view.query_array([key]) if mapped?
          answers ? answers.first : query_remotely(key)
        end

        def mapped? = @view.current? || remap

        def remap
          join
          return false if now < @attempt[:not_before]

          # Other threads use HTTP meanwhile.
          @attempt[:not_before] = now + RETRY_AFTER
          attached = @client.descriptors("#{@path}/mapping") { |manifest, files| @view.attach(manifest, files) }
          @attempt[:not_before] = attached ? 0 : now + RETRY_AFTER
          Sweeper.start if attached
          attached
        end

        def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      end
    end
  end
end
