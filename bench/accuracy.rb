# frozen_string_literal: true

# Error rate, memory and size estimate at capacity. The keys that are probed have the form of those
# that were added.
Bench.suite("accuracy") do
  words = File.readlines(ENV.fetch("WORDS", "/usr/share/dict/american-english-huge"), chomp: true).uniq
  sources = {
    "words" => [words.size, ->(n) { n < words.size ? words[n] : "#{words[n % words.size]} #{words[n / words.size]}" }],
    "URLs" => [1_000_000, ->(n) { "https://shop.example/items/#{n / 7}?page=#{n % 7}" }],
    "integers" => [1_000_000, :itself.to_proc]
  }
  rates = (1..6).map { |zeros| 10.0**-zeros }
  probes = 40_000_000

  puts "", "| keys | capacity | #{rates.map { |rate| format("%.0e", rate) }.join(" | ")} |", "|#{" --- |" * 8}"
  results = sources.flat_map do |name, (largest, key)|
    filters = [10_000, 100_000, largest].product(rates).map do |capacity, error_rate|
      BloomFilter.new(capacity:, error_rate:).add_many((0...capacity).map(&key))
    end
    hits = filters.map { 0 }
    (largest...largest + probes).step(100_000) do |start|
      absent = (start...start + 100_000).map(&key)
      filters.each_with_index { |filter, nth| hits[nth] += filter.query_many(absent).count(true) }
    end
    infos = filters.zip(hits).map do |filter, found|
      filter.info.merge(found:, expected: probes * filter.info[:error_rate])
    end
    infos.each_slice(rates.size) do |row|
      shares = row.map { |info| format("%.2f", info[:found] / info[:expected]) }
      puts "| #{name} | #{figure(row.first[:capacity], "")} | #{shares.join(" | ")} |"
    end
    infos
  end

  allowed = ->(info) { info[:expected] + (3 * Math.sqrt(info[:expected])) }
  optimum = ->(info) { -Math.log(info[:error_rate]) / (Math.log(2)**2) }
  drift = ->(info) { ((info[:approx_size] / info[:capacity]) - 1).abs * 100 }
  worst = results.max_by { |info| info[:found] / allowed.call(info) }
  compare "false positives, worst case", "the rate asked for + 3σ", worst[:found], allowed.call(worst), "", ..1
  worst = results.max_by { |info| info[:bits].fdiv(info[:capacity]) / optimum.call(info) }
  compare "memory, worst case", "the textbook optimum", worst[:bits].fdiv(worst[:capacity]), optimum.call(worst),
          "bits a key", ..1.06
  compare "error of `approx_size`, worst case", "1%",
          results.select { |info| info[:capacity] >= 100_000 }.map(&drift).max, 1, "%", ..1
end
