# frozen_string_literal: true

RSpec.describe BloomFilter do
  def filter_of(*keys, **options) = described_class.new(capacity: 100, error_rate: 1e-6, **options).add_many(keys)

  it "makes unions and intersections, and leaves the operands alone" do
    left = filter_of("a", "b")
    right = filter_of("b", "c")
    expect(left | right).to eq(filter_of("a", "b", "c"))
    expect((left & right).query_many(%w[a b c])).to eq([false, true, false])
    expect([left, right]).to eq([filter_of("a", "b"), filter_of("b", "c")])
  end

  it "refuses to combine filters that differ" do
    [{ capacity: 900 }, { seed: 1 }, { scheme: :md6 }].product(%i[| &]).each do |change, operator|
      expect { filter_of.public_send(operator, filter_of(**change)) }.to raise_error(BloomFilter::Incompatible)
    end
  end

  it "is equal only to a filter with the same bits, size and seed" do
    expect([filter_of("a"), filter_of(seed: 1), filter_of(capacity: 900), "a"]).not_to include(filter_of)
  end

  it "keeps keys and parameters through rounds of copying, in copies that are independent" do
    copiers = [:dup.to_proc, :clone.to_proc, ->(f) { Marshal.load(Marshal.dump(f)) }, lambda { |f|
                                                                                        described_class.parse(f.dump)
                                                                                      }]
    copiers.each do |copier|
      rounds = (1..3).each_with_object([filter_of(0, seed: 7)]) { |key, all| all << copier.call(all.last).add(key) }
      expect(rounds.map { |filter| filter.query_many(0..3).count(true) }).to eq([1, 2, 3, 4])
      expect(rounds.last.info).to include(seed: 7, capacity: 100, error_rate: 1e-6)
    end
  end

  it "copies every kind whole, and combines only the fixed one" do
    [{ grow: true }, { ttl: 3600 }, { counting: true }].each do |kind|
      original = filter_of(*1..150, **kind)
      copies = [original.dup, Marshal.load(Marshal.dump(original)),
                described_class.load(original.save(path("f")) && path("f"))]
      expect(copies).to all(eq(original).and(have_attributes(info: original.info)))
      expect(copies.map { |copy| copy << "new" }).not_to include(original)
      %i[| &].each do |operator|
        expect do
          original.public_send(operator, original)
        end.to raise_error(BloomFilter::Unsupported)
      end
    end
  end

  it "shows any number of single adds to whichever call comes next" do
    calls = [->(f, n) { f.query(n) }, ->(f, n) { !f.add?(n) }, ->(f, n) { f.query_many(1..n).all? }, lambda { |f, _|
                                                                                                       !f.empty?
                                                                                                     },
             ->(f, n) { f.dup.query(n) }, ->(f, n) { filter_of.merge(f).query(n) }, ->(f, n) { f == filter_of(*1..n) },
             ->(f, n) { described_class.parse(f.dump).query(n) }, ->(f, n) { f.freeze.approx_size > n - 0.5 },
             ->(f, _) { f.clear.empty? }, ->(f, _) { f.rebuild { nil }.empty? }]
    answers = calls.product([*1..9]).map { |call, count| call.call((1..count).reduce(filter_of, :<<), count) }
    expect(answers).to all(be(true))
  end

  it "does not call a copy complete" do
    original = filter_of.rebuild { |fresh| fresh << "a" }
    expect([original.dup, Marshal.load(Marshal.dump(original)),
            original | filter_of].map(&:complete?)).to all(be(false))
  end

  it "can be read but not changed once frozen" do
    frozen = filter_of("a").save(path("saved")).freeze
    [[:add, "b"], [:add?, "b"], [:add_many, ["b"]], [:add_many?, ["b"]], [:merge, filter_of], [:clear], [:invalidate],
     [:restore, path("saved")]].each do |call|
      expect { frozen.public_send(*call) }.to raise_error(FrozenError)
    end
    expect { frozen.rebuild { nil } }.to raise_error(FrozenError)
    expect([frozen.query("a"), frozen.dup.add("b").query("b"), frozen.query("b")]).to eq([true, true, false])
  end

  it "raises, and does not crash, when it was never initialized" do
    expect { described_class.allocate.query("a") }.to raise_error(BloomFilter::Unavailable, /not initialized/)
  end

  it "survives YAML, and gives no secret to YAML or JSON when it is connected" do
    connected = [/\A{"name":"a","location":"[^S]*"}\z/, "TypeError"]
    expect(ruby(<<~RUBY).lines(chomp: true)).to match(["true", "9", *connected, *connected])
      %w[yaml active_support active_support/json active_support/core_ext/object/json].each { require _1 }
      filter = BloomFilter.new(capacity: 9) << "a"
      puts YAML.unsafe_load(filter.to_yaml) == filter, JSON.parse(filter.to_json)["capacity"]
      %w[http redis].map { BloomFilter.connect("\#{_1}://:SECRET@127.0.0.1:1", name: "a") }.each do |handle|
        puts handle.to_json, (handle.to_yaml rescue $!.class)
      end
    RUBY
  end
end
