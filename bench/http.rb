# frozen_string_literal: true

# One worker on one core, with 2**33 bits. CLASSIC gives the binary of Snawoot/bloom.
Bench.suite("http") do
  xxh3 = bloomd(large_native_file).port
  md6 = bloomd(large_classic_file).port
  constant = nginx
  classic = ENV.fetch("CLASSIC", nil)&.then do |binary|
    serve { |port| [binary, "-H", "127.0.0.1", "-P", port, "-t", "0", large_classic_file("theirs.snap")] }
  end

  rates = interleave(
    { nginx: -> { wrk(constant, "/check").first },
      check: -> { wrk(xxh3, "/check").first },
      add: -> { wrk(xxh3, "/add").first },
      md6: -> { wrk(md6, "/check").first },
      classic: classic && -> { wrk(classic, "/check").first },
      pipelined: -> { wrk(xxh3, "/check", key_bytes: 24, depth: 16).first },
      batch: -> { wrk(xxh3, "/filters/default/check", key_bytes: 24, batch: 1000).first } }.compact
  )
  compare "`/check`", "nginx returning a constant", rates[:check], rates[:nginx], "/s", 0.9..nil
  compare "`/check`, md6", "nginx returning a constant", rates[:md6], rates[:nginx], "/s", 0.7..nil
  compare "`/check`", "Snawoot/bloom", rates[:check], rates[:classic], "/s", 2.3..nil
  compare "`/check`, md6", "Snawoot/bloom", rates[:md6], rates[:classic], "/s", 1.8..nil
  compare "journalled `/add`", "`/check`", rates[:add], rates[:check], "/s", 0.75..nil
  compare "batches of 1,000 keys", "`/check` pipelined 16 deep", rates[:batch], rates[:pipelined], "keys/s", 15..nil
end
