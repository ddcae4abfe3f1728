# frozen_string_literal: true

require "socket"

# Stands where a proxy or a bad network would. Its block gets each request and the socket, and
# returns the bytes to reply with, or nil to hang up.
class StubServer
  attr_reader :requests

  def self.reply(body, status = "200 OK") = "HTTP/1.1 #{status}\r\nContent-Length: #{body.bytesize}\r\n\r\n#{body}"

  def initialize(&respond)
    @server = TCPServer.new("127.0.0.1", 0)
    @requests = []
    @threads = [Thread.new { loop { @threads << Thread.new(@server.accept) { |socket| serve(socket, respond) } } }]
  end

  def url = "http://127.0.0.1:#{@server.addr[1]}"

  def close
    @threads.each(&:kill).each(&:join)
    @server.close
  end

  private

  def serve(socket, respond)
    while (head = socket.gets("\r\n\r\n"))
      requests << (request = head + socket.read(head[/content-length: (\d+)/i, 1].to_i))
      socket.write(respond.call(request, socket) || break)
    end
  rescue SystemCallError
    nil
  ensure
    socket.close
  end
end
