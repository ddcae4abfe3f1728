# frozen_string_literal: true

require "socket"

# A real nginx, as one process on loopback, for specs and benchmarks.
class Nginx
  def initialize(directory, port, server, listen: "", command: [])
    temporary = %w[client_body proxy fastcgi uwsgi scgi].map { |kind| "#{kind}_temp_path #{directory}/nginx-temp;" }
    File.write("#{directory}/nginx.conf", <<~CONFIG)
      daemon off; master_process off; pid #{directory}/nginx.pid;
      events {}
      http {
        access_log off; keepalive_requests 1000000000; #{temporary.join(" ")}
        server { listen 127.0.0.1:#{port} #{listen}; #{server} }
      }
    CONFIG
    @pid = Process.spawn({ "PATH" => "#{ENV.fetch("PATH")}:/usr/sbin" }, *command, "nginx",
                         "-e", "#{directory}/nginx.log", "-c", "#{directory}/nginx.conf")
    Timeout.timeout(20) { sleep 0.01 until File.exist?("#{directory}/nginx.pid") }
  end

  def stop = Process.kill(:KILL, @pid) && Process.wait(@pid)
end
