# frozen_string_literal: true

class BloomFilter
  module Stores
    class Redis < Handle
      # What a rebuild yields: the filter that is being filled.
      class Fresh < Redis
        include Unfinished

        # Stands in for the Record, with one generation that is never replaced.
        Pinned = Struct.new(:shards) do
          def live = shards || raise(Replacement.over)

          def load = self

          def fresh = nil

          def fingerprint = 0

          def after_missing(_shards) = raise(Replacement.over)
        end

        def initialize(server, name, shards)
          super(server, name)
          @record = Pinned.new(shards)
        end

        private

        def close = @record.shards = nil
      end
    end
  end
end
