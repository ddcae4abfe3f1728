# frozen_string_literal: true

class BloomFilter
  class Guard
    class Database
      # SQLite's own collations fold no more than case and trailing spaces.
      class SQLite < Database
        private

        # ActiveRecord can take a generated column for a plain one of the same name and type.
        def described(column)
          hidden = @connection.select_value(<<~SQL.squish, "SCHEMA")
            SELECT hidden FROM pragma_table_xinfo(#{@connection.quote(@model.table_name)})
            WHERE name = #{@connection.quote(column.name)}
          SQL
          super.merge(generated: hidden.to_i.positive?, loose: false)
        end
      end
    end
  end
end
