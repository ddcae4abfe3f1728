# frozen_string_literal: true

# One worker on one core, with 2**33 bits.
Bench.suite("http") do
  xxh3 = bloomd(large_native_file).port
  md6 = bloomd(large_classic_file).port
  constant = nginx

  rates = interleave(
    { nginx: -> { wrk(constant, "/check").first },
      check: -> { wrk(xxh3, "/check").first },
      add: -> { wrk(xxh3, "/add").first },
      md6: -> { wrk(md6, "/check").first },
      pipelined: -> { wrk(xxh3, "/check", key_bytes: 24, depth: 16).first },
      batch: -> { wrk(xxh3, "/filters/default/check", key_bytes: 24, batch: 1000).first } }
  )
  compare "`/check`", "nginx returning a constant", rates[:check], rates[:nginx], "/s", 0.9..nil
  compare "`/check`, md6", "nginx returning a constant", rates[:md6], rates[:nginx], "/s", 0.7..nil
  compare "journalled `/add`", "`/check`", rates[:add], rates[:check], "/s", 0.75..nil
  compare "batches of 1,000 keys", "`/check` pipelined 16 deep", rates[:batch], rates[:pipelined], "keys/s", 15..nil
end
