# frozen_string_literal: true

RSpec.describe "mapped reads" do
  let(:url) { "unix://#{path("s")}" }
  let(:filter) { BloomFilter.connect(url, name: "f", capacity: 100_000) << "a" }

  def serve(*flags, **options) = bloomd("--dir", path("data"), "--socket", path("s"), *flags, **options)
  def inodes(pid = "self") = File.readlines("/proc/#{pid}/maps").grep(/memfd:bloomd/).map { |line| line.split[4] }
  def requests(daemon) = daemon.metric('requests_total{route="check",status="2xx"}').to_i

  it "answers from the daemon's own pages, for every kind, and asks it nothing" do
    daemon = serve
    [{}, { grow: true }, { ttl: 3600 }].each_with_index do |kind, nth|
      filter = BloomFilter.connect(url, name: "f#{nth}", capacity: kind[:grow] ? 10 : 1000, error_rate: 1e-9, **kind)
      expect { filter.add_many(1..1000).info }.to(change { inodes & inodes(daemon.pid) })
      expect([filter.query(7), filter.include?(2**70), filter.query_many(1000..1001), filter.complete?,
              filter.info[:mapped]])
        .to eq([true, false, [true, false], false, true])
    end
    expect(requests(daemon)).to eq(0)
  end

  it "makes no system call and no Ruby object", :untyped do
    serve
    filter.info
    script = "f = BloomFilter.connect(ARGV[0], name: 'f'); key = 'a'; 1_000_000.times { f.query(key) }; " \
             "print GC.stat(:total_allocated_objects)"
    objects, = Open3.capture2("strace", "-o", path("calls"), RbConfig.ruby, "-I#{Helpers::ROOT}/lib", "-rbloomfilter",
                              "-e", script, url)
    expect([File.foreach(path("calls")).count, Integer(objects)]).to match([be < 10_000, be < 500_000])
  end

  it "uses HTTP when told to, over TCP, and for arrays that could not be shared" do
    daemon = serve("--workers", 1, rlimit_nofile: 64)
    sprawling = BloomFilter.connect(url, name: "g", capacity: 1, grow: true).add_many(1..200_000)
    [sprawling, BloomFilter.connect(url, name: "g", mapped: false), daemon.connect(name: "g")].each do |handle|
      expect([handle.query(7), handle.info[:mapped]]).to eq([true, false])
    end
    expect(requests(daemon)).to eq(3)
  end

  it "needs the token" do
    serve(env: { "BLOOMD_TOKEN" => "s3cret" })
    expect(BloomFilter.connect(url, name: "f", capacity: 9, token: "s3cret").info).to include(mapped: true)
    expect { BloomFilter.connect(url, name: "f").query("a") }.to raise_error(BloomFilter::Unauthorized)
  end

  it "hands out memory that a client can neither write nor shrink" do
    serve && filter
    socket = UNIXSocket.new(path("s"))
    socket.write("GET /filters/f/mapping HTTP/1.1\r\nHost: x\r\n\r\n")
    files = socket.recvmsg(scm_rights: true).last.unix_rights.map { File.open("/proc/self/fd/#{_1.fileno}", "r+") }
    expect(files.size).to eq(2)
    files.product([[:syswrite, "x"], [:truncate, 0]]).each do |file, call|
      expect { file.public_send(*call) }.to raise_error(Errno::EPERM)
    end
  end

  it "maps nothing that could shrink under it" do
    File.write(path("plain"), "\0" * 64)
    manifest = [0].pack("Q") + BloomFilter.new(capacity: 1).dump
    File.open(path("plain")) do |file|
      expect(BloomFilter.const_get(:Native)::View.new.attach(manifest, [file.fileno] * 2)).to be(false)
    end
  end

  it "stops answering once the daemon is gone, and maps the next one" do
    daemon = serve
    %i[TERM KILL].each do |signal|
      eventually { filter.info[:mapped] }
      daemon.stop(signal)
      expect { eventually { filter.query("a") && false } }.to raise_error(BloomFilter::Unavailable)
      daemon.start
    end
    expect(eventually { filter.info[:mapped] } && filter.query("a")).to be(true)
  end

  it "sees an add to a new daemon at once, even one that has no socket" do
    daemon = serve
    filter.info
    daemon.stop(:KILL)
    bloomd("--dir", path("data")).connect(name: "f") << "b"
    expect { filter.query("b") }.to raise_error(BloomFilter::Unavailable)
  end

  it "sees an add to a new daemon at once, though no file of the old one is left" do
    serve.tap { filter.info }.stop(:KILL)
    FileUtils.rm_r([path("data"), path("s")])
    serve
    BloomFilter.connect(url, name: "f", capacity: 9) << "b"
    expect(filter).to include("b")
  end

  it "stops trusting a daemon whose socket another has taken" do
    serve && filter.info
    File.delete(path("s"))
    bloomd("--dir", path("other"), "--socket", path("s"))
    BloomFilter.connect(url, name: "f", capacity: 9) << "b"
    expect(filter).to include("b")
  end

  it "uses the connection it has when bloomd has no room for one to map by" do
    serve("--workers", 1, rlimit_nofile: 64) && filter.info
    idle = Array.new(40) { UNIXSocket.new(path("s")) }
    expect(filter.invalidate.query("a")).to be(true)
    idle.each(&:close)
  end

  it "survives handles that were collected", :untyped do
    serve && filter
    expect(ruby(<<~RUBY, url)).to eq("true")
      answers = Array.new(20) { BloomFilter.connect(ARGV[0], name: "f").query("a") }
      30.times { GC.start(immediate_sweep: false) || BloomFilter.const_get(:Native).sweep_views }
      print answers.all?
    RUBY
  end

  it "releases a replaced mapping in an idle child" do
    daemon = serve
    filter.info
    old = inodes(daemon.pid)
    expect(in_child { filter.drop && eventually { !inodes.intersect?(old) } }).to be(true)
  end

  it "releases a replaced mapping, in the daemon and in a client that is idle" do
    daemon = serve
    filter.info
    old = inodes(daemon.pid)
    daemon.connect(name: "f").drop
    expect(eventually { !(inodes + inodes(daemon.pid)).intersect?(old) }).to be(true)
  end
end
