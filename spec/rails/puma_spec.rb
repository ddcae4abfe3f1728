# frozen_string_literal: true

RSpec.describe "plugin :bloomd", :slow do
  before do
    File.write(path("config.ru"), <<~RUBY)
      require "bloomfilter"
      filter = BloomFilter.connect("unix://storage/bloomd.sock", name: "f", capacity: 1000) << "boot"
      run(lambda do |env|
        key = env["QUERY_STRING"]
        (File.write("began", "") && sleep(1)) if key == "slow"
        [200, {}, [(env["REQUEST_METHOD"] == "POST" ? filter.add(key) && "added" : filter.query(key)).to_s]]
      end)
    RUBY
  end

  def launch(settings, **options)
    File.write(path("puma.rb"), %(bind "tcp://127.0.0.1:\#{ENV["PORT"]}"\nplugin :bloomd\n#{settings}))
    puma("-C", "puma.rb", **options)
  end

  def start(...) = launch(...).tap { |server| eventually { server.serving?("/") } }

  def stored = BloomFilter.load(path("storage/bloomfilter/f.bloom"))

  def while_a_request_runs(server)
    request = Thread.new { server.post("/?slow").body }
    eventually { File.exist?(path("began")) }
    yield
    request.value.tap { File.delete(path("began")) }
  end

  { "single mode" => "", "a cluster" => "workers 2\npreload_app! false",
    "a preloaded cluster" => "workers 2\npreload_app!" }.each do |mode, settings|
    context "with #{mode}" do
      %i[TERM INT].each do |signal|
        it "stops the daemon after requests drain, on #{signal}" do
          server = start(settings)
          expect(while_a_request_runs(server) { server.signal(signal, group: signal == :INT) }).to eq("added")
          server.wait
          expect([server.daemons, Dir.children(path("storage/bloomfilter"))]).to eq([[], ["f.bloom"]])
          expect(stored).to include("slow")
        end
      end

      it "loses nothing in a hot restart, restarts a daemon that dies, and leaves no orphan" do
        server = start(settings)
        first = server.daemons
        expect(while_a_request_runs(server) { server.signal(:USR2) }).to eq("added")
        second = eventually { server.daemons.then { _1 if _1.one? && _1 != first && server.serving?("/") } }
        server.post("/?before")
        Process.kill(:KILL, *second)
        eventually { (server.daemons - second).one? && server.post("/?after").code == "200" }
        expect(%w[slow before after other].map { server.get("/?#{_1}").body }).to eq(%w[true true true false])
        server.signal(:KILL)
        eventually { server.daemons.empty? }
        expect(stored).to include("after")
      end
    end
  end

  it "keeps the same daemon through a phased restart" do
    server = start("workers 2\npreload_app! false")
    daemons = server.daemons
    expect(while_a_request_runs(server) { server.signal(:USR1) }).to eq("added")
    eventually(60) { server.log.scan(/booted.*phase: 1/).size == 2 }
    expect([server.daemons, server.get("/?slow").body]).to eq([daemons, "true"])
    expect(server.log).to include("Listening on http://127.0.0.1")
  end

  it "waits for the daemon of a Puma that is on its way out" do
    old = bloomd("--dir", path("storage/bloomfilter"))
    server = launch("")
    eventually { server.log.include?("held by a running bloomd") }
    old.stop
    expect(eventually { server.serving?("/") }).to be(true)
  end

  it "pauses longer each time that a restart fails" do
    File.write(path("token"), "")
    server = launch("", env: { "BLOOMD_TOKEN_FILE" => path("token") })
    expect([server.wait.success?, server.log]).to match([false, /must hold the token.*bloomd did not start/m])

    File.write(path("config.ru"), "run ->(_) { [200, {}, []] }")
    File.write(path("token"), "s3cret")
    server = start("", env: { "BLOOMD_TOKEN_FILE" => path("token") })
    File.delete(path("token"))
    Process.kill(:KILL, *server.daemons)
    pauses = eventually { server.log.scan(/again in ([\d.]+) s/).flatten.then { _1 if _1.size > 3 } }.map(&:to_f)
    expect(pauses.each_cons(2).map { |short, long| long / short }).to all(eq(2))
    expect(server.signal(:TERM) && server.wait && server.daemons).to be_empty
  end
end
