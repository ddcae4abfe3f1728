# frozen_string_literal: true

class BloomFilter
  class Guard
    # What a guard asks of a model's table. It uses no scope and no query cache.
    class Database
      BATCH = 10_000

      class << self
        def with(model)
          model.connection_pool.with_connection do |connection|
            kind = { "PostgreSQL" => PostgreSQL, "SQLite" => SQLite }.fetch(connection.adapter_name, Database)
            connection.uncached { yield kind.new(model, connection) }
          end
        end

        # For a scan, which must see every row that is committed.
        def on_writer(model, &)
          writer = ActiveRecord.try(:writing_role) || ActiveRecord::Base.writing_role
          return ActiveRecord::Base.connected_to(role: writer) { on_writer(model, &) } if model.current_role != writer
          raise Unsupported, "a bloom_filter covers the default shard alone" unless default_shard?(model)

          with(model) { |database| yield database.outside_transaction }
        end

        def default_shard?(model) = model.current_shard == model.default_shard
      end

      def initialize(model, connection)
        @model = model
        @connection = connection
        @table = Arel::Table.new(model.table_name)
      end

      # The transaction that wraps a test does not count.
      def outside_transaction
        return self unless Guard.testing? ? @connection.current_transaction.joinable? : @connection.transaction_open?

        raise Unsupported, "a bloom_filter cannot be rebuilt or verified inside a transaction, which hides rows; " \
                           "in a migration, use disable_ddl_transaction!"
      end

      # Which of :default, :generated and :loose (unequal strings can match) hold for a column.
      def traits(column)
        default = column.name == @model.primary_key || column.default || column.default_function ||
                  column.try(:auto_increment?)
        { default:, generated: column.try(:virtual?), loose: loose?(column) }.select { |_, holds| holds }.keys
      end

      # Waits until the transactions that have written to the table so far have ended.
      def await_writers(grace) = sleep(grace)

      def scan(name, &)
        id = @model.primary_key
        return values(name, @table.project(@table[name])).each_slice(BATCH, &) unless id.is_a?(String)

        last = nil
        until (rows = page(@table[id], @table[name], last)).empty?
          yield decoded(name, rows.map(&:last))
          last = decoded(id, [rows.last.first]).first
        end
      end

      # The values that the rows with these primary keys have now.
      def read_back(name, ids)
        table = @model.arel_table
        values(name, table.project(table[name]).where(table[@model.primary_key].in(ids)))
      end

      private

      # Every collation of MySQL's but one ignores at least trailing spaces.
      def loose?(_column) = true

      def page(id, column, last)
        query = @table.project(id, column.as("value")).order(id.asc).take(BATCH)
        query.where(id.gt(quoted(last))) if last
        @connection.select_rows(query)
      end

      def values(name, query) = decoded(name, @connection.select_values(query))

      def decoded(_name, values) = values

      # SQLite can have both text and bytes in one column, and sorts them apart.
      def quoted(value)
        bytes = value.is_a?(String) && value.encoding == Encoding::BINARY
        Arel::Nodes::Quoted.new(bytes ? ActiveModel::Type::Binary::Data.new(value) : value)
      end
    end
  end
end

require_relative "database/postgresql"
require_relative "database/sqlite"
