# frozen_string_literal: true

require "etc"
require_relative "../../spec/support/bloomd"
require_relative "../../spec/support/nginx"
require_relative "../../spec/support/postgresql"
require_relative "../../spec/support/redis_server"

# Servers on the first core, and their load on the second, all on loopback.
module Servers
  SERVER_CORE = %w[taskset -c 0].freeze
  CLIENT_CORE = %w[taskset -c 1].freeze
  SECONDS = Integer(ENV.fetch("SECONDS_EACH", 2))
  LATENCY_UNITS = { "us" => 1, "ms" => 1e3, "s" => 1e6 }.freeze

  private

  def stoppers = @stoppers ||= []

  def stop_servers = (stoppers.pop.call until stoppers.empty?)

  def free_port = TCPServer.open("127.0.0.1", 0) { |server| server.addr[1] }

  def bloomd(*flags, **options)
    daemon = Bloomd.new(["--workers", 1, "-t", 0, *flags], log: path("log-#{stoppers.size}"),
                                                           command: [*SERVER_CORE, Bloomd::BINARY], **options)
    stoppers << -> { daemon.stop(:KILL) }
    daemon.start
  end

  def nginx
    server = Nginx.new(@directory, port = free_port, 'location / { return 200 "MISSING\n"; }', command: SERVER_CORE)
    stoppers << -> { server.stop }
    port
  end

  # Starts the command that the block gives for a port, and returns the port once it is open.
  def serve
    pid = Process.spawn(*SERVER_CORE, *yield((port = free_port).to_s), %i[out err] => File::NULL, chdir: @directory)
    stoppers << -> { Process.kill(:KILL, pid) && Process.wait(pid) }
    Timeout.timeout(60) { sleep 0.05 until open?(port) }
    port
  end

  def open?(port)
    TCPSocket.open("127.0.0.1", port) { true }
  rescue Errno::ECONNREFUSED
    false
  end

  def redis(*flags)
    RedisServer.new(@directory, *flags, command: SERVER_CORE).tap { |server| stoppers << -> { server.stop } }
  end

  # A model of an indexed table in PostgreSQL, whose addresses are those of `keys_of_24_bytes`.
  def million_users
    require "logger"
    require "active_record"
    server = PostgreSQL.new
    stoppers << -> { ActiveRecord::Base.remove_connection && server.stop }
    ActiveRecord::Base.establish_connection(server.url)
    ActiveRecord::Base.connection.execute(<<~SQL)
      CREATE TABLE users AS
        SELECT id, 'user-' || lpad(id::text, 14, '0') || '@a.io' AS email FROM generate_series(0, 999999) id;
      ALTER TABLE users ADD PRIMARY KEY (id);
      CREATE UNIQUE INDEX ON users (email);
      ANALYZE users;
    SQL
    Class.new(ActiveRecord::Base) { self.table_name = "users" }
  end

  def peak_mib(pid) = File.read("/proc/#{pid}/status")[/VmHWM:\s+(\d+)/, 1].to_i / 1024.0

  # What the block returns, divided by the CPU seconds that the process used meanwhile.
  def for_each_cpu_second(pid)
    used = -> { File.read("/proc/#{pid}/stat").split[13, 2].sum(&:to_i).fdiv(Etc.sysconf(Etc::SC_CLK_TCK)) }
    before = used.call
    yield / (used.call - before)
  end

  def on_client_core
    cores = `taskset -pc #{Process.pid}`.split.last
    system("taskset", "-apc", CLIENT_CORE.last, Process.pid.to_s, out: File::NULL, exception: true)
    yield
  ensure
    system("taskset", "-apc", cores, Process.pid.to_s, out: File::NULL)
  end

  # Returns keys a second, and the 99th percentile in microseconds. load.lua explains the options.
  def wrk(port, route, key_bytes: 300, depth: 1, batch: 0)
    command = [*CLIENT_CORE, "wrk", "-t1", "-c32", "-d#{SECONDS}", "--latency", "-s", File.join(__dir__, "load.lua"),
               "http://127.0.0.1:#{port}", "--", route, key_bytes, depth, batch, @wrk_runs = @wrk_runs.to_i + 1]
    output = IO.popen(command.map(&:to_s), &:read)
    raise output if output.match?(/Non-2xx|Socket errors/)

    p99, unit = output.match(/99%\s+([\d.]+)(\w+)/).captures
    [Float(output[%r{Requests/sec:\s+(\S+)}, 1]) * [batch, 1].max, Float(p99) * LATENCY_UNITS.fetch(unit)]
  end

  # 2**33 bits of the default scheme, with every page in use.
  def large_native_file
    BloomFilter.new(bits: 2**33, hashes: 10).add_many((1..5_000_000).to_a).save(path("large.bloom"))
    GC.start
    path("large.bloom")
  end

  # The classic default size with half of its bits set, as at capacity.
  def large_classic_file(name = "large.snap")
    File.open(path(name), "wb") do |file|
      file << [2**33, 10, 0].pack("Q<CQ<")
      1024.times { |seed| file << Random.new(seed).bytes(2**20) }
      file.fsync
    end
    path(name)
  end
end
