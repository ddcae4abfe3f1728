# frozen_string_literal: true

require "fileutils"
require "io/wait"
require "socket"
require_relative "errors"
require_relative "executable"

class BloomFilter
  # Keeps one bloomd running for as long as this process, or any that it forked, is alive.
  #
  # The daemon's standard input is a socket whose other end we hold, and it stops when that closes.
  # So nothing is left behind after kill -9, and no signal can go to a pid that was reused.
  class Supervisor
    # The status of a bloomd whose predecessor has not exited yet.
    BUSY = 75
    # Seconds that bloomd gets to load its filters, or to save them.
    PATIENCE = 300
    # Seconds that we wait for a predecessor.
    BUSY_PATIENCE = 60
    PAUSES = (0.05..5)
    # A daemon that has run for this many seconds is restarted after the shortest pause.
    STEADY = 10

    # Not in tmp/sockets, which `rake tmp:clear` empties.
    def self.socket(root) = File.expand_path(ENV.fetch("BLOOMD_SOCKET", "storage/bloomd.sock"), root)

    def self.directory(root) = File.expand_path(ENV.fetch("BLOOMD_DIR", "storage/bloomfilter"), root)

    def initialize(root, &log)
      socket = Supervisor.socket(root)
      # Real paths, since a deploy may delete the release whose links lead to them.
      @socket = File.join(made(File.dirname(socket)), File.basename(socket))
      raise Unavailable, "#{@socket} is too long for a socket; set BLOOMD_SOCKET" if @socket.bytesize > 103

      @directory = made(Supervisor.directory(root))
      @log = log
      @owner = Process.pid
    end

    # Returns once the daemon serves.
    def start
      deadline = now + BUSY_PATIENCE
      until launch && ready?
        status = reap
        raise Unavailable, "bloomd did not start; its log says why" unless status&.exitstatus == BUSY && now < deadline

        sleep 1
      end
      @log.call("* bloomd (pid #{@pid}) serves #{@directory} on unix://#{@socket}")
      @watcher = Thread.new { watch }
      @watcher.thread_variable_set(:fork_safe, true)
      self
    end

    # Returns once the daemon has saved and exited. It takes no lock, so a signal handler may call it.
    def stop
      return if @stopping || Process.pid != @owner

      @stopping = true
      hang_up
      @watcher.wakeup if @watcher.alive?
      @watcher.join(PATIENCE) or @log.call("! bloomd (pid #{@pid}) is still saving")
    end

    private

    def made(directory) = FileUtils.mkdir_p(directory) && File.realpath(directory)

    # In a process group of its own, since Ctrl-C and USR1 go to the whole of ours.
    def launch
      @line&.close
      @line, theirs = UNIXSocket.pair
      @pid = Process.spawn(Executable.path, "--supervised", "--dir", @directory, "--socket", @socket,
                           in: theirs, out: theirs, pgroup: true)
    ensure
      theirs&.close
    end

    def ready?
      @line.wait_readable(PATIENCE) or raise Unavailable, "bloomd did not start within #{PATIENCE} s"
      @line.gets == "ready\n"
    end

    def watch
      pause = PAUSES.begin
      until @stopping
        started = now
        status = reap
        pause = now - started > STEADY ? PAUSES.begin : (2 * pause).clamp(PAUSES)
        restart(status, pause) unless @stopping
      end
      reap
    end

    def restart(status, pause)
      @log.call("! bloomd exited#{" (#{status})" if status}; starting it again in #{pause} s")
      sleep pause
      launch unless @stopping
      hang_up if @stopping
    rescue SystemCallError => e
      @log.call("! bloomd could not be started: #{e.message}")
    end

    # Puma's master may have reaped it first, and then has its status.
    def reap
      Process.wait2(@pid).last if @pid
    rescue Errno::ECHILD
      nil
    ensure
      @pid = nil
    end

    # Closing would not do: the workers have copies.
    def hang_up
      @line.shutdown(:WR)
    rescue IOError, Errno::ENOTCONN
      nil
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
  private_constant :Supervisor
end
