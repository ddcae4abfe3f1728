# frozen_string_literal: true

class BloomFilter
  module Tasks
    # A line on the terminal that shows the time taken and, if it is told, how much is done.
    class Progress
      def self.grouped(number) = number.round.to_s.gsub(/\B(?=(\d{3})+\z)/, ",")

      def self.show(label)
        progress = new(label)
        drawer = Thread.new { loop { progress.draw && sleep(0.2) } } if $stderr.tty?
        yield progress
      ensure
        $stderr.print "\r\e[K" if drawer&.kill&.join
      end

      attr_reader :count

      def initialize(label)
        @label = label
        @count = 0
        @started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      end

      def advance(count) = @count += count

      def draw
        seconds = Process.clock_gettime(Process::CLOCK_MONOTONIC) - @started
        $stderr << "\r\e[K#{@label}: #{"#{Progress.grouped(count)} keys, " if count.positive?}#{seconds.round} s"
      end
    end
  end
end
