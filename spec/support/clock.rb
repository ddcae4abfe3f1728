# frozen_string_literal: true

# A stopped clock for expiring filters: injected into this thread, and into a bloomd by libfaketime.
module Clock
  START = Time.utc(2030, 1, 1)
  FAKETIME = Dir["/usr/lib/*/faketime/libfaketimeMT.so.1"].first

  # Sets the clock to this many seconds after START.
  def travel_to(seconds)
    time = START + seconds
    cleanups << -> { BloomFilter.const_get(:Native).inject_clock(nil) }
    BloomFilter.const_get(:Native).inject_clock(time.to_i * 1_000_000)
    File.write(path("clock.new"), time.strftime("%F %T"))
    File.rename(path("clock.new"), path("clock"))
  end

  # For a bloomd whose clock follows travel_to.
  def clock_environment
    travel_to(0)
    { "LD_PRELOAD" => FAKETIME || raise("libfaketime is not installed"), "FAKETIME_TIMESTAMP_FILE" => path("clock"),
      "FAKETIME_NO_CACHE" => "1", "FAKETIME_DONT_FAKE_MONOTONIC" => "1", "FAKETIME_DISABLE_SHM" => "1",
      "NO_FAKE_STAT" => "1", "TZ" => "UTC" }
  end
end
