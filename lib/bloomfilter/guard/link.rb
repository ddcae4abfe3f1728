# frozen_string_literal: true

class BloomFilter
  class Guard
    # A guard's filter in the configured store, and how far that store can be trusted.
    class Link
      # Seconds for which a write is tried again, so that it outlasts a restart of the store.
      WRITE_PATIENCE = 2

      attr_reader :filter, :reach, :distrust

      def initialize(name, sizing)
        @configuration = Configuration.current
        @name = name
        @sizing = sizing
        @filter = @configuration.connect(name, sizing)
        @reach = @filter.__send__(:reach)
        @distrust = find_distrust
        @resting_until = nil
      end

      def current? = @configuration.equal?(Configuration.current)

      # After a failure the store is left alone for a while, so that its timeouts slow few lookups.
      def vouches?(key, fingerprint)
        started = now
        return false if @resting_until && started < @resting_until

        @filter.__send__(:vouch_absent, key) == fingerprint
      rescue Error
        @resting_until = now + 0.1 + (10 * (now - started))
        false
      end

      def incompleteness(fingerprint)
        case @filter.__send__(:fingerprint)
        when fingerprint then nil
        when 0 then "the filter is not complete; run bloomfilter:rebuild"
        else "the filter was built for another column definition or normalizer; run bloomfilter:rebuild"
        end
      end

      def add(keys, fingerprint)
        writing do
          disown_other(fingerprint)
          keys.one? ? @filter.add(keys.first) : @filter.add_many(keys)
        end
      end

      def invalidate = writing { @filter.invalidate }

      def rebuild(column, sizing, &)
        # A writer that did this later would fail the rebuild.
        writing { disown_other(column.fingerprint) }
        @filter.__send__(:rebuild_from, column.source, sizing, &)
      end

      private

      def find_distrust
        if @filter.__send__(:replicated?) && !@configuration.promises?(@name, :trust_redis)
          return "Redis can lose adds in a failover or restart, and the configuration lacks trust_redis: true"
        end

        case reach
        when :process then "the filter is private to one process (url: memory:)" unless Guard.testing?
        when :host
          return if @configuration.promises?(@name, :single_host)

          "the store is on this machine alone, and the configuration lacks single_host: true"
        end
      end

      # Our keys are not those that the builder of such a filter would look up.
      def disown_other(fingerprint)
        @filter.invalidate unless [0, fingerprint].include?(@filter.__send__(:fingerprint))
      end

      # A filter that has vanished can be made again, since a new one is not complete.
      def writing(&)
        patiently(&)
      rescue NotFound
        @filter = @configuration.connect(@name, @sizing)
        patiently(&)
      end

      def patiently
        deadline ||= now + WRITE_PATIENCE
        yield
      rescue Unavailable
        raise if now > deadline

        sleep 0.05
        retry
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
