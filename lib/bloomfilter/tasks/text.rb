# frozen_string_literal: true

class BloomFilter
  module Tasks
    # Bytes read as UTF-8 text with one kind of line end, and as much of an IO as CSV needs. Ruby will
    # either convert line ends or read the BOM of an open stream, but not both.
    class Text
      CHUNK = 65_536
      # Files that were joined have one at the start of each.
      INNER_BOM = /^\xEF\xBB\xBF/n

      attr_reader :source_encoding, :external_encoding

      def initialize(input, encoding)
        binary = encoding == Encoding::BINARY
        @source_encoding = (input.set_encoding_by_bom unless binary) || encoding
        @external_encoding = binary ? encoding : Encoding::UTF_8
        @input = binary ? input : input.set_encoding(@source_encoding, Encoding::UTF_8)
        @after_return = false
      end

      # The next line or so.
      def gets(*)
        chunk = @input.gets("\n", CHUNK)&.b or return
        chunk.delete_prefix!("\n") if @after_return
        @after_return = chunk.end_with?("\r")
        chunk.gsub!(/\r\n?/, "\n")
        chunk.gsub!(INNER_BOM, "") unless external_encoding == Encoding::BINARY
        chunk.empty? ? gets : chunk.force_encoding(external_encoding)
      end

      def eof? = @input.eof?

      # Enumerates the lines with their numbers. One that is over the limit comes cut, but still over it.
      def lines(limit)
        Enumerator.new do |lines|
          rest = "".b
          number = 0
          while (chunk = gets)
            *whole, rest = (rest << chunk.b).split("\n", -1)
            whole << rest if rest.bytesize > limit
            whole.each { |line| lines.yield(line.force_encoding(external_encoding), number += 1) }
          end
          lines.yield(rest.force_encoding(external_encoding), number + 1)
        end
      end
    end
  end
end
