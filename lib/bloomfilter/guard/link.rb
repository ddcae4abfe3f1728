# frozen_string_literal: true

class BloomFilter
  class Guard
    # A guard's filter in the configured store, and how far that store can be trusted.
    class Link
      # Seconds for which a write is tried again, so that it outlasts a restart of the store.
      WRITE_PATIENCE = 2

      attr_reader :filter, :view, :reach, :distrust

      # The kind and seed wait for the next rebuild, like the size, so that a deploy which changes them
      # can still write.
      def initialize(name, declared)
        @configuration = Configuration.current
        @name = name
        @options = @configuration.sizing_of(name, declared)
        raise ArgumentError, "give the bloom_filter #{name} a capacity:" unless Options.sized?(@options)

        connect
        @reach = @filter.__send__(:reach)
        @distrust = find_distrust
        @resting_until = nil
      end

      def current? = @configuration.equal?(Configuration.current)

      # After a failure the store is left alone for a while, so that its timeouts slow few lookups.
      def vouches?(key, fingerprint)
        started = now
        return false if resting?(started)

        @filter.__send__(:vouch_absent, key) == fingerprint
      rescue Error => e
        connect if e.is_a?(NotFound)
        rest(started)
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
          @filter.add_many(keys)
        end
      end

      # For keys that are in already, unless something has gone wrong twice.
      def add_if_easy(keys)
        started = now
        @filter.add_many(keys) unless resting?(started)
      rescue Error
        rest(started)
      end

      def invalidate = writing { @filter.invalidate }

      def rebuild(column, sizing, &block)
        # A writer that did this later would fail the rebuild.
        writing { disown_other(column.fingerprint) }
        @filter.__send__(:rebuild_from, column.source, @options.slice(*Options::IDENTITY).merge(sizing), &block)
      end

      private

      def connect
        @filter = @configuration.connect(@name, @options.slice(*Options::SIZING))
        @view = @filter.__send__(:view)
      end

      def resting?(time) = !@resting_until.nil? && time < @resting_until

      def rest(started)
        @resting_until = now + 0.1 + (10 * (now - started))
        false
      end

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
      def writing(&block)
        patiently(&block)
      rescue NotFound
        connect
        patiently(&block)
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
