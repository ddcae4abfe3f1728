# frozen_string_literal: true

class BloomFilter
  class Guard
    class Database
      # PostgreSQL can be asked what the others leave us to assume.
      class PostgreSQL < Database
        # Seconds that a rebuild waits for a transaction.
        PATIENCE = 600

        def await_writers(_grace)
          deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + PATIENCE
          waiting = writers
          until (waiting &= writers).empty?
            if Process.clock_gettime(Process::CLOCK_MONOTONIC) > deadline
              raise Unavailable, "a transaction that wrote to #{@model.table_name} is still open after #{PATIENCE} s " \
                                 "(PostgreSQL pid #{waiting.map(&:last).join(", ")})"
            end

            sleep 0.05
          end
        end

        private

        def described(column)
          @connection.select_all(<<~SQL.squish, "SCHEMA").first.symbolize_keys
            SELECT atthasdef OR attidentity <> '' OR typdefault IS NOT NULL AS default, attgenerated <> '' AS generated,
              typname NOT IN ('text', 'varchar', 'bpchar') OR collisdeterministic IS FALSE AS loose
            FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
              LEFT JOIN pg_collation ON pg_collation.oid = attcollation
            WHERE attrelid = #{relation} AND attname = #{@connection.quote(column.name)}
          SQL
        end

        # Bytes come escaped.
        def decoded(name, values)
          return values unless @model.columns_hash[name].type == :binary

          type = ActiveRecord::Type.lookup(:binary, adapter: :postgresql)
          values.map { |value| type.deserialize(value) }
        end

        def relation = "#{@connection.quote(@model.quoted_table_name)}::regclass"

        # Any user can read pg_locks whole, unlike pg_stat_activity.
        def writers
          @connection.select_rows(<<~SQL.squish, "SCHEMA")
            SELECT virtualtransaction, pid FROM pg_locks
            WHERE mode = 'RowExclusiveLock' AND relation = #{relation} AND pid IS DISTINCT FROM pg_backend_pid()
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
          SQL
        end
      end
    end
  end
end
