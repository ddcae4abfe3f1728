# frozen_string_literal: true

# Writers pass each acknowledged key through a pipe to every reader, which checks it at once. A key
# comes with the era it was added in. The era changes before and after whatever removes keys, and a
# reader excuses an absent key only if its era has passed.
RSpec.describe "an acknowledged add, in other processes' mappings", :slow do
  let(:url) { "unix://#{path("s")}" }
  let(:pipes) { Array.new(2) { IO.pipe } }

  def era = File.size(path("era"))

  def removing_keys
    File.write(path("era"), ".", mode: "a")
    yield
    File.write(path("era"), ".", mode: "a")
  end

  def child
    pid = fork do
      yield BloomFilter.connect(url, name: "f")
    ensure
      exit!
    end
    cleanups << -> { Process.kill(:KILL, pid) && Process.wait(pid) }
  end

  def write(filter, prefix)
    (1..).each do |count|
      began = era
      key = "#{prefix}-#{count}"
      count.even? ? filter.add(key) : filter.add_many([key, *keys(key, 20)])
      pipes.each { |_, pipe| pipe.syswrite("#{began} #{key}\n") } if began.even?
      sleep 0.0005
    rescue BloomFilter::Error
      sleep 0.002
    end
  end

  # Notes "m" for a key found in a mapping, "h" for one found over HTTP, and "!" for a lost one.
  def read(filter, pipe, tally)
    view = filter.instance_variable_get(:@view)
    pipe.each_line do |line|
      began, key = line.split
      found = key.hash.even? ? filter.query(key) : filter.query_many([key]).first
      tally.syswrite((found && (view.current? ? "m" : "h")) || (era == Integer(began) ? "!" : ""))
    rescue BloomFilter::Error
      next
    end
  end

  # The block scans nothing, so earlier keys go; those added from then on must survive the swap.
  def rebuild(admin)
    File.write(path("era"), ".", mode: "a")
    admin.rebuild { File.write(path("era"), ".", mode: "a") && sleep(0.1) }
  end

  def checked = File.read(path("tally")).count("m")

  def upheavals(daemon, admin, options)
    sized = -> { BloomFilter.connect(url, name: "f", **options) }
    [-> { removing_keys { admin.clear } }, -> { removing_keys { admin.save(path("copy")).restore(path("copy")) } },
     -> { removing_keys { admin.drop && sized.call.info } }, -> { daemon.restart(:TERM) }, -> { daemon.restart(:KILL) },
     -> { admin.invalidate }]
  end

  { "fixed" => { capacity: 1_000_000 }, "growing" => { capacity: 10, grow: true },
    "expiring" => { capacity: 1_000_000, ttl: 4 } }.each do |kind, options|
    it "is seen through clears, restores, rebuilds, drops and restarts of a #{kind} filter" do
      FileUtils.touch([path("era"), path("tally")])
      daemon = bloomd("--dir", path("data"), "--socket", path("s"), tcp: false)
      admin = BloomFilter.connect(url, name: "f", mapped: false, error_rate: 1e-6, **options).tap(&:info)
      pipes.each { |pipe, _| child { |filter| read(filter, pipe, File.open(path("tally"), "a")) } }
      2.times { |nth| child { |filter| write(filter, nth) } }
      events = upheavals(daemon, admin, options)
      events << -> { rebuild(admin) } unless options[:ttl]

      (events * 2).each do |event|
        event.call
        before = checked
        eventually { checked > before + 300 }
      end
      expect(File.read(path("tally")).count("!")).to eq(0)
    end
  end
end
