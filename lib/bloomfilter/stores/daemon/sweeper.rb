# frozen_string_literal: true

class BloomFilter
  module Stores
    class Daemon < Handle
      # Lets go of the stale mappings of handles that nobody is calling, each of which would keep a
      # whole replaced filter in memory.
      module Sweeper
        EVERY = 2
        VIEWS = ObjectSpace::WeakMap.new

        def self.watch(view)
          VIEWS[view] = true
          return if @thread&.alive?

          @thread = Thread.new do
            # It holds no lock, which is what Puma wants to know before it forks.
            Thread.current.thread_variable_set(:fork_safe, true)
            Thread.current.name = "bloomfilter sweeper"
            Thread.handle_interrupt(Object => :immediate) { loop { sleep(EVERY) && VIEWS.keys.each(&:current?) } } # rubocop:disable Style/HashEachMethods -- a WeakMap may change under each_key
          end
        end
      end
    end
  end
end
