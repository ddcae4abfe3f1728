# frozen_string_literal: true

class BloomFilter
  VERSION = "0.1.0"
end
