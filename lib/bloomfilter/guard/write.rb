# frozen_string_literal: true

class BloomFilter
  class Guard
    # One statement that changes a guarded column. It is enrolled in its transaction like a record, so
    # that the transaction cannot commit until the filter has been told.
    class Write
      # A value that only the database knows.
      UNKNOWN = Object.new.freeze

      # The writes of this process that a rebuild would not wait for, and when each was made.
      class Open
        def initialize
          @since = {}.compare_by_identity
          @lock = Mutex.new
        end

        def add(write) = @lock.synchronize { @since[write] = Process.clock_gettime(Process::CLOCK_MONOTONIC) }

        def delete(write) = @lock.synchronize { @since.delete(write) }

        def empty? = @since.empty?

        # A rebuild may have missed such a write, which its own transaction can read.
        def older_than?(seconds)
          return false if empty?

          _, oldest = @lock.synchronize { @since.first }
          !oldest.nil? && Process.clock_gettime(Process::CLOCK_MONOTONIC) - oldest >= seconds
        end
      end

      def initialize(guard, connection)
        @guard = guard
        @awaited = connection.adapter_name == "PostgreSQL"
        @keys = nil
        @told_at = nil
        connection.add_transaction_record(self)
      end

      # The statement has run, and has written these values, as serialized for the database.
      def done(values)
        column = @guard.column
        @keys = values.compact.map { |value| column.key(value) unless column.refusal }
        @guard.writes.add(self) unless @awaited
        tell
      end

      # The statement was refused, so there is nothing to tell.
      def refused = @keys = []

      # The rest is what ActiveRecord calls on the records of a transaction.

      def trigger_transactional_callbacks? = false

      def before_committed!
        tell if @told_at.nil? || late?(@guard.grace / 2.0)
      end

      # The row is committed, so a failure is raised only if a rebuild may have missed it.
      def committed!(**)
        return tell if @told_at.nil? || late?(@guard.grace)

        @guard.link.add_if_easy(@keys) if @keys&.any? && @keys&.all?
      ensure
        @guard.writes.delete(self)
      end

      def rolledback!(**) = @guard.writes.delete(self)

      private

      def late?(seconds) = !@awaited && Process.clock_gettime(Process::CLOCK_MONOTONIC) - @told_at >= seconds

      def tell
        started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        if @keys.nil? || @keys.include?(nil)
          invalidate
        elsif @keys.any?
          @guard.link.add(@keys, @guard.column.fingerprint)
        end
        @told_at = started
      end

      def invalidate
        @guard.link.invalidate
        return if @told_at

        @guard.model.logger&.warn("bloomfilter: #{@guard} was given a value that only the database knows, " \
                                  "so its lookups use SQL until it is rebuilt")
      end
    end
  end
end
