# frozen_string_literal: true

RSpec.describe "the gem" do
  it "has the version of its bloomd" do
    expect(`#{Bloomd::BINARY} --version`).to eq("bloomd #{BloomFilter::VERSION}\n")
  end
end
