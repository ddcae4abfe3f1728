# frozen_string_literal: true

class BloomFilter
  module Stores
    class Daemon < Handle
      # What a rebuild yields: the filter that is being filled.
      class Fresh < Daemon
        include Unfinished

        def initialize(client, name, path)
          super(client, name)
          route_to(path)
        end
      end
    end
  end
end
