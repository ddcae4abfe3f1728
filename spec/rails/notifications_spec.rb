# frozen_string_literal: true

RSpec.describe "notifications", :untyped do
  include Models

  let(:filter) { BloomFilter.connect("unix://#{path("socket")}", name: "f", capacity: 100) }

  before do
    require "bloomfilter/notifications"
    bloomd("--dir", path("data"), "--socket", path("socket"), tcp: false)
  end

  it "gives one event for each call, with no key in it" do
    filter.info
    seen = events(/\.bloomfilter\z/) do
      expect((filter << "secret").include?("secret")).to be(true)
      filter.rebuild(capacity: 200) { |fresh| fresh << "secret" }.add_many?(%w[secret])
    end
    expect(seen).to eq(%i[add query rebuild add_many?].map { |method| { filter: "f", method: } })
  end

  it "leaves a query to the extension alone, unless its own event has a subscriber" do
    owner = -> { filter.method(:query).owner }
    expect(owner.call).to eq(BloomFilter.const_get(:Native)::MappedQuery)
    events("add.bloomfilter") { expect(owner.call).to eq(BloomFilter.const_get(:Native)::MappedQuery) }
    expect(events("query.bloomfilter") { filter.add(1).query(1) }.size).to eq(1)
    expect(owner.call).to eq(BloomFilter.const_get(:Native)::MappedQuery)
  end
end
