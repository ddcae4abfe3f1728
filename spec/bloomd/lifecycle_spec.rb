# frozen_string_literal: true

RSpec.describe "bloomd's snapshots and signals" do
  let(:file) { path("data", "f") }

  before { Dir.mkdir(path("data")) }

  def serve(*flags, **options) = bloomd("--capacity", 100_000, *flags, file, **options)
  def snapshot_alone = BloomFilter.parse(File.binread(file))
  def saves(daemon) = daemon.log.scan("snapshot saved").size

  it "saves on USR1, which reaches it through the launcher, and outlives USR2 and HUP" do
    daemon = serve(command: [File.join(Helpers::ROOT, "bin", "bloomd")])
    daemon.get("/add?e=a")
    %i[USR2 HUP USR1].each { |signal| Process.kill(signal, daemon.pid) }
    eventually { snapshot_alone.query("a") }
    expect(daemon.get("/check?e=a")).to eq("PRESENT\n")
  end

  it "saves on the timer, but only what has changed" do
    daemon = serve("-t", 1)
    daemon.get("/add?e=a")
    eventually { saves(daemon) == 1 }
    daemon.get("/add?e=a")
    sleep 2.5
    expect([saves(daemon), snapshot_alone.query("a")]).to eq([1, true])
  end

  it "drops no connection and no add while it saves every second" do
    daemon = serve("-t", 1)
    added = []
    Net::HTTP.start("127.0.0.1", daemon.port, nil, max_retries: 0) do |http|
      added << added.size while saves(daemon) < 3 && http.get("/add?e=#{added.size}").body == "ADDED\n"
    end
    expect([saves(daemon), daemon.restart(:KILL).connect.query_many(added).uniq]).to match([be >= 3, [true]])
  end

  it "saves once the journal has grown large", :slow do
    daemon = serve("-t", 0, "--capacity", 3_000_000)
    daemon.connect.add_many(1..1_200_000)
    eventually { saves(daemon).positive? }
    expect(daemon.json("GET", "/filters/default")["journal_bytes"]).to be < 2**24
  end

  %i[TERM INT].each do |signal|
    it "finishes a request in flight on #{signal}, saves, and leaves no journal" do
      daemon = serve
      socket = daemon.socket
      socket.write("POST /filters/default/add HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
      socket.gets("\r\n\r\n")
      stopped = Thread.new { daemon.stop(signal) }
      eventually { daemon.log.include?("stopping") }
      sleep 0.2
      socket.write("a\n")
      expect([socket.read, stopped.value]).to match([end_with("ADDED\n"), be_success])
      expect([snapshot_alone.query("a"), Dir.children(path("data"))]).to eq([true, ["f"]])
    end
  end

  it "exits with a failure when the last save fails, and keeps the journal" do
    daemon = serve
    daemon.get("/add?e=a")
    Dir.mkdir("#{file}.saving")
    expect([daemon.stop.exitstatus, daemon.log]).to match([1, /last snapshot failed/])
    expect(BloomFilter.load(file)).to include("a")
  end

  it "keeps another bloomd, and Ruby's save, away from its file, also after a snapshot" do
    serve.connect.add("a").snapshot
    File.symlink(file, path("link"))
    expect(failed_bloomd(path("link"))).to match([/held by a running bloomd/, have_attributes(exitstatus: 75)])
    expect { BloomFilter.new(capacity: 1).save(file) }.to raise_error(Errno::EBUSY, /held by a running bloomd/)
    expect(BloomFilter.load(file)).to include("a")
  end

  it "has Ruby replay the journal of a killed bloomd, and not save over it" do
    serve.tap { |daemon| daemon.get("/add?e=a") }.stop(:KILL)
    expect([snapshot_alone.query("a"), BloomFilter.load(file).query("a")]).to eq([false, true])
    expect { BloomFilter.new(capacity: 1).save(file) }.to raise_error(Errno::EBUSY, /start and stop bloomd/)
    expect(bloomd("--dir", path("other")).connect.restore(file)).to include("a")
  end

  it "piles up no journals in a crash loop" do
    daemon = serve
    12.times { |key| daemon.get("/add?e=#{key}") && daemon.restart(:KILL) }
    expect([Dir.children(path("data")).size, daemon.connect.query_many(0..11).uniq]).to match([be <= 6, [true]])
  end

  it "saves when its journal is deleted under it" do
    daemon = serve.tap { |started| started.get("/add?e=a") }
    File.delete("#{file}.journal-0")
    expect(eventually { snapshot_alone.query("a") && daemon.get("/add?e=b") == "ADDED\n" }).to be(true)
  end

  it "has Ruby treat a half-dropped file as gone, and not save there" do
    serve.stop
    FileUtils.touch("#{file}.dropped")
    expect { BloomFilter.load(file) }.to raise_error(Errno::ENOENT)
    expect { BloomFilter.new(capacity: 1).save(file) }.to raise_error(Errno::EBUSY)
  end

  it "does not start afresh when only the journal is left" do
    serve.stop(:KILL)
    File.delete(file)
    expect(failed_bloomd(file)).to match([/missing, but its journal is there/, have_attributes(exitstatus: 1)])
  end

  it "warns when a filter passes its capacity, and never logs a key" do
    daemon = serve("--capacity", 100)
    daemon.connect.add_many(keys("secret", 200)).add("secret")
    daemon.raw("GET /add?e=secret<> HTTP/1.1\r\n\r\n")
    eventually { daemon.log.include?("past its capacity of 100") }
    expect(daemon.log + daemon.get("/metrics")).not_to include("secret")
  end
end
