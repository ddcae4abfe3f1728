# frozen_string_literal: true

class BloomFilter
  module Stores
    class Daemon < Handle
      # What a rebuild yields: the filter that is being filled.
      class Fresh < Daemon
        def initialize(client, name, path)
          super(client, name)
          route_to(path)
        end

        %i[clear invalidate snapshot drop restore rebuild].each do |method|
          define_method(method) { |*, **| raise Unsupported, "the fresh filter of a rebuild has no #{method}" }
        end
      end
    end
  end
end
