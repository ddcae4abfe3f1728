# frozen_string_literal: true

# Gives the client damaged copies of real replies, for ARGV[0] seconds. A call must return an answer
# that its reply holds, or raise one of our errors. SEED repeats a run.

require "bloomfilter"
require "json"
require "tmpdir"
require_relative "../spec/support/bloomd"
require_relative "../spec/support/stub_server"

# Damages bytes in the ways that fuzzers do.
class Mutator
  WORDS = ["\r\n", "\r\n\r\n", "0\r\n\r\n", "Transfer-Encoding: chunked\r\n", "Content-Length: ", ";", "\0", "\xff",
           "Connection: close\r\n", "ffffffffffff", "18446744073709551615", "-1", "1e999", "null", "true", "[]", "{}",
           '""', "PRESENT\n", "MISSING\n", "not_found: ", "bad_request: "].map(&:b).freeze
  JSON_VALUE = /(?<=":)[^,}]*/n

  def initialize(random) = @random = random

  def pick(choices) = choices.sample(random: @random)

  def damage(bytes) = @random.rand(1..3).times.inject(bytes) { |damaged, _| once(damaged.dup) }

  # The body is damaged under sound framing, or the framing is damaged too.
  def reply(status, body)
    return frame(status, damage(body)) if pick([true, false])

    damage(frame(status, body))
  end

  private

  def frame(status, body)
    pick([StubServer.reply(body, status), "HTTP/1.0 #{status}\r\n\r\n#{body}",
          "HTTP/1.1 #{status}\r\nTransfer-Encoding: chunked\r\n\r\n#{body.size.to_s(16)}\r\n#{body}\r\n0\r\n\r\n"]).b
  end

  def once(bytes)
    return bytes.gsub(JSON_VALUE) { |value| @random.rand(12).zero? ? pick(WORDS) : value } if @random.rand(4).zero?

    place = @random.rand(0..bytes.size)
    bytes[place, pick([0, 1, 1, 4, 16, bytes.size])] = pick(["", pick(WORDS), @random.bytes(1), bytes[place, 9]])
    bytes
  end
end

CALLS = [[:query, "a"], [:query, "b"], [:add, "a"], [:add?, "a"], [:query_many, %w[a b]], [:add_many?, %w[a c]],
         [:add_many, %w[a]], [:info], [:empty?], [:approx_size], [:complete?], [:invalidate], [:rebuild], [:dump],
         [:drop], [:query, "a"]].freeze

# What must be in a reply for a call to give that result.
def evidence(method, result)
  case method
  when :query, :add? then [true, nil].include?(result) ? "PRESENT\n" : "MISSING\n"
  when :add then "ADDED\n"
  when :query_many, :add_many? then result.map { |answer| answer == (method == :query_many) ? "P" : "M" }.join
  when :complete? then result ? /"\h{16}"/ : /null|"0{16}"/
  else ""
  end
end

def call(filter, (method, *arguments)) = filter.public_send(method, *arguments) { nil }

# What a real bloomd replies to each call's requests.
def record(daemon)
  daemon.connect(name: "f", capacity: 10).rebuild { |fresh| fresh << "a" }
  replies = []
  proxy = StubServer.new do |request|
    reply = daemon.raw(request.sub("\r\n", "\r\nConnection: close\r\n"))
    (replies << [reply[/ (.*?)\r/n, 1], reply.split("\r\n\r\n", 2).last]) && reply
  end
  CALLS.map do |each|
    begin
      call(BloomFilter.connect(proxy.url, name: "f"), each)
    rescue BloomFilter::NotFound
      nil
    end
    [each, replies.slice!(0..)]
  end
end

# Answers each connection with the next of `pending`.
def serve(server, pending)
  loop do
    socket = server.accept
    socket.gets("\r\n\r\n") && socket.write(pending.shift) && socket.close_write.nil? && socket.read
  rescue SystemCallError
    next
  ensure
    socket&.close
  end
end

seed = Integer(ENV.fetch("SEED", Random.new_seed % 1_000_000))
mutator = Mutator.new(Random.new(seed))
deadline = Time.now + Float(ARGV.fetch(0))
Dir.mktmpdir do |directory|
  daemon = Bloomd.new(["--dir", directory], log: File.join(directory, "log")).start
  samples = record(daemon).tap { daemon.stop }
  server = UNIXServer.new(File.join(directory, "socket"))
  Thread.new(pending = []) { |replies| serve(server, replies) }

  runs = (1..).find do |run|
    each, replies = mutator.pick(samples)
    # HTTP/1.0 gives each request a connection of its own.
    sent = replies.map { |reply| mutator.reply(*reply).sub("HTTP/1.1", "HTTP/1.0") }
    pending.replace(sent)
    begin
      result = call(BloomFilter.connect("unix://#{server.path}", name: "f", mapped: false), each)
      raise "#{result} came from nowhere" unless sent.join[evidence(each.first, result)]
    rescue StandardError => e
      refused = e.is_a?(BloomFilter::Error) || (e.is_a?(ArgumentError) && sent.join.include?("bad_request: "))
      abort "seed #{seed}, run #{run}: #{each} on #{sent}\n#{e.full_message}" unless refused
    end
    Time.now > deadline
  end
  puts "Done #{runs} runs with seed #{seed}"
end
