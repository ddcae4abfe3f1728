# frozen_string_literal: true

RSpec.describe "the stores" do
  context "with BloomFilter.new" do
    def build(**options) = BloomFilter.new(**options)
    def another(filter) = filter

    it_behaves_like "a filter"
    it_behaves_like "a filter that rebuilds"
  end

  context "with memory:" do
    let(:url) { "memory:" }

    it_behaves_like "a store"
  end

  context "with bloomd over TCP" do
    let(:url) { bloomd("--dir", path("data")).url }

    it_behaves_like "a store"
  end

  context "with bloomd on a Unix socket, syncing always" do
    let(:url) { "unix://#{path("bloomd.sock")}" }

    before { bloomd("--dir", path("data"), "--socket", path("bloomd.sock"), "--fsync", "always", tcp: false) }

    it_behaves_like "a store"
  end
end
