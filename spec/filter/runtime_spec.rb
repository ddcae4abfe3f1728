# frozen_string_literal: true

require "objspace"

RSpec.describe BloomFilter, "#add", :untyped do
  it "allocates no Ruby object" do
    filter = described_class.new(capacity: 1000)
    calls = ["key", 42, :name].cycle.first(300)
    counts = Array.new(2) do
      before = GC.stat(:total_allocated_objects)
      calls.each { |key| filter.add(key).query(key) && filter.add?(key) }
      GC.stat(:total_allocated_objects) - before
    end
    expect(counts.last).to eq(0)
  end

  it "tells the GC of its memory, so that dropped filters are collected" do
    expect(ObjectSpace.memsize_of(described_class.new(bits: 2**27, hashes: 3))).to be >= 2**24
    script = "Process.setrlimit(:AS, 2**32); 300.times { BloomFilter.new(bits: 2**30, hashes: 3) }; print :ok"
    expect(ruby(script)).to eq("ok")
  end

  it "tells the GC when it grows" do
    filter = described_class.new(capacity: 100, grow: true)
    100_000.times { |key| filter << key }
    expect(ObjectSpace.memsize_of(filter)).to be_within(200).of(filter.info[:bytes])
  end

  it "dumps a counting filter as it was at one moment, while other threads add and delete" do
    filter = described_class.new(capacity: 20_000_000, counting: true)
    churn = Thread.new { (1..).each { |key| filter.add(key).tap { Thread.pass }.delete(key) } }
    copies = Array.new(3) { described_class.parse(filter.dump) }
    churn.kill.join
    # Each copy holds no key, or the whole of one.
    expect(copies.map(&:approx_size)).to all(eq(0).or(be_between(0.89, 1.01)))
  end

  it "survives GC stress and compaction" do
    expect(ruby(<<~RUBY, path("saved"))).to eq("true")
      filter = BloomFilter.new(bits: 2**22, hashes: 7)
      keys = ["a", "b" * 99, 2**99, "c\#{1}".to_sym, 7]
      GC.auto_compact = true
      GC.stress = true
      filter.rebuild { |fresh| fresh.add_many(keys.each) && filter.add_many?(keys) }
      copy = BloomFilter.parse((filter | filter.dup).dump).merge(BloomFilter.load(filter.save(ARGV[0]) && ARGV[0]))
      GC.stress = false
      GC.verify_compaction_references(toward: :empty)
      print [filter, copy].all? { |each| each.query_many(keys).all? && each.info[:kind] == :fixed }
    RUBY
  end

  it "lets 16 threads make their first filter at once" do
    expect(ruby("print Array.new(16) { Thread.new { BloomFilter.new(capacity: 9).add(1).query(1) } }.all?(&:value)"))
      .to eq("true")
  end

  it "works in a child that was forked while other threads add, merge, dump and rebuild" do
    filter = described_class.new(bits: 2**28, hashes: 3) << "before"
    other = filter.dup
    work = [-> { filter.add_many(1..9999) }, -> { filter.merge(other).dump }, -> { filter.rebuild { sleep } }]
    threads = work.map { |job| Thread.new { loop { job.call && Thread.pass } } }
    answers = Array.new(5) do
      sleep 0.02
      in_child { filter.query("before") && filter.rebuild { |fresh| fresh << "child" }.query("child") }
    end
    threads.each(&:kill).each(&:join)
    expect(answers).to all(be(true))
  end

  it "lets other threads run during long work, and loses none of their adds" do
    filter = described_class.new(bits: 2**31, hashes: 3).add_many(1..100_000)
    other = filter.dup
    added = []
    adder = Thread.new { loop { (filter << "k#{added.size}") && (added << "k#{added.size}") && Thread.pass } }
    [-> { filter.save(path("big")) }, -> { described_class.load(path("big")) }, -> { filter | other },
     -> { filter.merge(other) }].each do |work|
      expect { work.call }.to change(added, :size).by_at_least(5)
    end
    adder.kill.join
    expect(filter.query_many(added)).to all(be(true))
  end
end
