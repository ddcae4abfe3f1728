# frozen_string_literal: true

class BloomFilter
  class Guard
    class Database
      # SQLite says how a column compares only by comparing.
      class SQLite < Database
        private

        def loose?(column)
          @connection.select_value(<<~SQL.squish, "SCHEMA") != 3
            SELECT count(*) FROM (SELECT #{@connection.quote_column_name(column.name)} FROM #{@model.quoted_table_name}
              WHERE 0 UNION SELECT 'a' UNION SELECT 'A' UNION SELECT 'a ')
          SQL
        end
      end
    end
  end
end
