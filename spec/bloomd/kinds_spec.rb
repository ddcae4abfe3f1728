# frozen_string_literal: true

RSpec.describe "the kinds of filter in bloomd" do
  it "refuses an add that would grow past the memory limit, and loses nothing, also after a restart" do
    daemon = bloomd("--capacity", 1000, "--grow", "--max-memory", "100KiB", path("f"))
    filter = daemon.connect
    added = []
    fill = -> { (added.size..).each_slice(100) { |slice| filter.add_many(slice) && added.concat(slice) } }
    2.times do
      expect(&fill).to raise_error(BloomFilter::LimitExceeded, /--max-memory/)
      expect([added.size, filter.add(0).query_many(added).uniq,
              daemon.get("/healthz")]).to match([be > 9000, [true], "OK\n"])
      daemon.restart(:KILL)
    end
    expect(daemon.metric('filter_bytes{filter="default"}').to_i).to be_between(50_000, 102_400)
  end

  %i[TERM KILL].each do |signal|
    it "keeps an expiring filter's window through #{signal} and downtime" do
      daemon = bloomd("--capacity", 100, "--ttl", 60, path("f"), env: clock_environment)
      filter = daemon.connect << "early"
      travel_to(40)
      filter << "late"
      answers = [80, 100, 500].map do |time|
        daemon.stop(signal) && travel_to(time) && daemon.start && filter.query_many(%w[early late])
      end
      expect(answers).to eq([[true, true], [false, true], [false, false]])
    end
  end

  it "rotates at the memory limit, and reports only the keys in the window" do
    limit = BloomFilter.new(capacity: 1000, ttl: 60).info[:bytes]
    daemon = bloomd("--capacity", 1000, "--ttl", 60, "--max-memory", limit, path("f"), env: clock_environment)
    6.times { |step| travel_to(30 * step) && daemon.connect.add_many(keys(step, 300)) }
    expect(daemon.metric('approx_size{filter="default"}').to_f).to be_within(40).of(900)
    expect(daemon.metric("memory_bytes").to_i).to eq(limit)
  end

  it "fails a rebuild that grows past the memory limit, and not the live adds" do
    filter = bloomd("--capacity", 60_000, "--max-memory", "200KiB", path("f")).connect
    expect { filter.rebuild(capacity: 1000, grow: true) { filter.add_many(1..50_000) } }
      .to raise_error(BloomFilter::Unavailable, /--max-memory/)
    expect(filter.query_many(1..50_000).uniq).to eq([true])
  end

  it "does not start with a ttl that its file contradicts" do
    bloomd("--capacity", 9, "--ttl", 1, path("f")).stop
    expect(failed_bloomd("--capacity", 9, "--ttl", 60,
                         path("f"))).to match([/ttl of 1 s/, have_attributes(exitstatus: 1)])
  end

  it "answers 409 to a kind that differs" do
    daemon = bloomd("--capacity", 9, "--ttl", 60, path("f"))
    bodies = ['{"ttl":60}', '{"ttl":61}', '{"grow":true}', '{"grow":false}']
    expect(bodies.map { |body| daemon.request("PUT", "/filters/default", body).code }).to eq(%w[200 409 409 200])
  end

  it "serves no counting filter, however it is offered one" do
    daemon = bloomd("--dir", path("data"), "--capacity", 9)
    BloomFilter.new(capacity: 9, counting: true).save(path("counting"))
    [-> { daemon.connect(capacity: 9, counting: true) }, -> { daemon.connect.restore(path("counting")) },
     -> { daemon.connect.rebuild(counting: true) { nil } }].each do |call|
      expect(&call).to raise_error(BloomFilter::Unsupported, /counting/)
    end
    expect(daemon.request("PUT", "/filters/a", '{"capacity":9,"counting":true}').code).to eq("422")
    expect(failed_bloomd(path("counting")).first).to include("does not serve counting filters")
  end
end
