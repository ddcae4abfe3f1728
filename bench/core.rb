# frozen_string_literal: true

# The Rust core beside the fastbloom crate; core.rs does the measuring.
Bench.suite("core") do
  cargo = %w[cargo run --quiet --release --locked --no-default-features --example core --]
  { "1 million" => [1_000_000, 11], "100 million" => [100_000_000, 5] }.each do |size, arguments|
    lines = IO.popen([*cargo, *arguments.map(&:to_s)], &:readlines).map(&:split).group_by(&:first)
    times = lines.transform_values { |all| median(all.map { |_, time| Float(time) }) }
    %w[add query].each do |call|
      theirs = times.fetch("their_#{call}")
      compare "core #{call}, #{size} keys", "fastbloom", times.fetch(call), theirs, "ns", 1.., speed: true
      next unless times.key?("add_batch")

      compare "core #{call}, batched, #{size} keys", "fastbloom", times["#{call}_batch"], theirs, "ns", 4.., speed: true
    end
  end
end
