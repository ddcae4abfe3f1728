# frozen_string_literal: true

RSpec.describe "the client, when something stands between it and bloomd" do
  def reply(...) = StubServer.reply(...)
  def connect(server, **options) = BloomFilter.connect(server.url, **options)

  it "never reads an error page, or anything odd, as an answer" do
    [reply("<html>MISSING</html>"), reply(""), reply("MISSING\n", "502 Bad Gateway"),
     reply("Not Found", "404 Not Found"), reply("MISSING\n", "304 Not Modified"), reply("{}"), reply("MX"),
     "-ERR unknown command\r\n", nil].each do |bytes|
      filter = connect(stub_server { bytes })
      [[:query, "a"], [:add, "a"], [:add?, "a"], [:query_many, %w[a b]], [:add_many, %w[a b]], [:complete?], [:empty?],
       [:dump], [:save, path("saved")], [:drop]].each do |call|
        expect { filter.public_send(*call) }.to raise_error(BloomFilter::Unavailable), "#{call} took #{bytes.inspect}"
      end
    end
    expect(Dir.children(path)).to be_empty
  end

  it "creates a missing filter from each of two threads whose first contacts overlap" do
    described = JSON.generate(bloomd("--capacity", 9, path("f")).json("GET", "/filters/default"))
    delays = Queue.new([0.3, 0])
    server = stub_server do |request|
      next reply(request.start_with?("PUT") ? described : "ADDED\n") unless request.start_with?("GET")

      sleep(delays.pop) && reply("not_found: none", "404 Not Found")
    end
    filter = connect(server, capacity: 9)
    expect(in_threads(2) { filter.add("a") }).to all(be(filter))
  end

  it "refuses a description with a field of the wrong form" do
    sound = bloomd("--capacity", 9, path("f")).json("GET", "/filters/default")
    [{ scheme: 1 }, { kind: nil }, { fill_ratio: "0" }, { fingerprint: "abc" }, { approx_size: [] },
     { fingerprint: "@" }, { approx_size: :gone }].each do |damage|
      text = JSON.generate(sound.merge(damage.transform_keys(&:name)).reject { |_, value| value == :gone })
                 .b.sub("@", "\x92".b)
      filter = connect(stub_server { reply(text) })
      %i[info empty? complete?].each do |call|
        expect { filter.public_send(call) }.to raise_error(BloomFilter::Unavailable, /not bloomd's/)
      end
    end
  end

  it "reads a reply however a proxy frames it" do
    ["HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3;x\r\nPRE\r\n5\r\nSENT\n\r\n0\r\nA: b\r\n\r\n",
     "HTTP/1.0 200 OK\r\n\r\nPRESENT\n", reply("PRESENT\n")].each do |bytes|
      filter = connect(stub_server { |_, socket| bytes.each_char { socket.write(_1) && sleep(0.0002) } && nil })
      expect(filter.query("a")).to be(true)
    end
  end

  it "asks by POST, on the classic routes when it has no name" do
    server = stub_server { reply("PRESENT\n") }
    connect(server).query("a b")
    BloomFilter.connect("#{server.url}/behind/", name: "n").query(1)
    expect(server.requests).to match([start_with("POST /check?e=a%20b "),
                                      start_with("POST /behind/filters/n/check?e=1 ")])
  end

  it "repeats what is safe to when a reply is lost, and never add?" do
    { [:add, "a"] => 2, [:query_many, ["a"]] => 2, [:add?, "a"] => 1, [:add_many?, ["a"]] => 1, [:clear] => 1 }
      .each do |call, sent|
        server = stub_server { nil }
        expect { connect(server).public_send(*call) }.to raise_error(BloomFilter::Unavailable, /closed/)
        expect(server.requests.size).to eq(sent)
      end
  end

  it "times out, and leaves no late reply for the next call" do
    server = stub_server { |request| request.include?("slow") ? sleep(0.5) && reply("MISSING\n") : reply("PRESENT\n") }
    expect { connect(server, timeout: 0.05).query("slow") }.to raise_error(BloomFilter::Unavailable, /timed out/)
    filter = connect(server)
    expect { Timeout.timeout(0.05) { filter.query("slow") } }.to raise_error(Timeout::Error)
    expect(filter.query("next")).to be(true)
  end
end
