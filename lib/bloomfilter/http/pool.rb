# frozen_string_literal: true

class BloomFilter
  module HTTP
    # The idle connections to one endpoint. A call has its connection to itself, so any number of
    # threads and fibers can share a pool, and none waits for another.
    class Pool
      MAX_IDLE = 64

      def initialize(endpoint)
        @endpoint = endpoint
        @idle = []
        @pid = Process.pid
      end

      # A connection goes back only after a whole reply. One whose call was interrupted is closed, so
      # its reply can never reach another call.
      def with
        connection = take
        result = yield connection
        finished = true
        result
      ensure
        finished && connection.reusable? && @idle.size < MAX_IDLE ? @idle.push(connection) : connection&.close
      end

      def clear
        idle = @idle
        @idle = []
        while (connection = idle.pop)
          connection.close
        end
      end

      private

      def take
        unless @pid == Process.pid
          clear
          @pid = Process.pid
        end
        while (connection = @idle.pop)
          return connection if connection.sound?

          connection.close
        end
        Connection.new(@endpoint)
      end
    end
  end
end
