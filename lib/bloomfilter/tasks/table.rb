# frozen_string_literal: true

begin
  require "csv"
rescue LoadError
  raise BloomFilter::Unsupported, "COLUMN= needs the csv gem; add it to your Gemfile"
end

class BloomFilter
  module Tasks
    # One column of a CSV file.
    class Table
      # How many rows are searched for the header, which may lie under a title.
      TOP = 20
      # An unclosed quote would otherwise read the whole file into one cell.
      CELL_BYTES = 16 << 20
      HINT = "if its cells are not separated by %<separator>p, give SEPARATOR=';' or SEPARATOR=tab"

      def initialize(column, separator)
        @column = column.dup.force_encoding(Encoding::UTF_8)
        @separator = %w[tab \\t].include?(separator) ? "\t" : separator
      end

      # Enumerates the column's cells under the header, each with the number of its row.
      def cells(text)
        Enumerator.new do |cells|
          csv = CSV.new(text, col_sep: @separator, row_sep: "\n", field_size_limit: CELL_BYTES)
          top = Array.new(TOP) { csv.shift }.compact
          start = header_index(top)
          each_cell(top[start], top.drop(start + 1).chain(csv), start + 2) { |*cell| cells.yield(*cell) }
        rescue CSV::MalformedCSVError => e
          raise e.message.match?(/byte sequence/i) ? EncodingError : Failure,
                "not CSV: #{e.message.chomp(".")}; #{hint}"
        end
      end

      private

      def each_cell(header, rows, first)
        at = position(header)
        rows.each.with_index(first) do |row, number|
          if row.size > header.size && row.drop(header.size).any? { |cell| filled?(cell) }
            raise Failure, "row #{number} has more cells than the header; quote those that hold #{@separator.inspect}"
          end

          yield row[at], number if row[at]
        end
      end

      def header_index(rows)
        raise EncodingError if rows.join.include?("\0")

        filled = rows.each_index.select { |index| width(rows[index]).positive? }
        first, second = filled.drop_while { |index| matches(rows[index]).empty? }
        first or raise Failure, "there is no column #{@column.inspect} among the headers #{seen(rows)}; #{hint}"
        second && title?(rows[first], rows[second]) ? second : first
      end

      # A title can be the column's name too.
      def title?(row, under) = width(row) == 1 && matches(row) == [0] && width(under) > 1 && matches(under).any?

      def seen(rows)
        header = rows.find { |row| width(row) > 1 || row.join.match?(/[,;|\t]/) } || rows.find { |row| width(row) == 1 }
        header.to_a.compact.inspect[0, 500]
      end

      def width(row) = row.count { |cell| filled?(cell) }

      def position(header)
        found = matches(header)
        found = found.select { |index| header[index] == @column } if found.size > 1
        found.one? ? found.first : raise(Failure, "more than one column is headed #{@column.inspect}")
      end

      def matches(row) = row.each_index.select { |index| row[index]&.strip&.casecmp?(@column.strip) }

      def filled?(cell) = cell&.match?(/\S/) || false

      def hint = format(HINT, separator: @separator)
    end
  end
end
