# frozen_string_literal: true

RSpec.describe "the gem" do
  it "has the version of its bloomd" do
    expect(`#{Bloomd::BINARY} --version`).to eq("bloomd #{BloomFilter::VERSION}\n")
  end

  it "does what the README's example says" do
    example = File.read(File.join(Helpers::ROOT, "README.md"))[/```ruby\n(.*?)```/m, 1]
    printing = example.gsub(/^(.*?) +# => .*$/, 'p((\1))')
    expect(ruby(printing).lines(chomp: true)).to eq(example.scan(/# => (.*)$/).flatten)
  end
end
