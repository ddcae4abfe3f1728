# frozen_string_literal: true

require_relative "events"
require_relative "handle"
require_relative "stores/memory"

# Picks the store for a URL.
class BloomFilter
  # Where named filters are kept.
  module Stores
    autoload :Daemon, File.expand_path("stores/daemon", __dir__)
    autoload :Redis, File.expand_path("stores/redis", __dir__)

    def self.open(url, name, **options)
      return Redis.connect(url, name, **options) if client?(url)

      case url.to_s
      when "memory:" then Memory.new(name, **options)
      when %r{\A(https?|unix)://} then Daemon.connect(url.to_s, name, **options)
      when %r{\Arediss?://} then Redis.connect(url.to_s, name, **options)
      else raise ArgumentError, "url must be memory:, a Redis client or pool, or start with http://, https://, " \
                                "unix://, redis:// or rediss://"
      end
    end

    def self.client?(target) = target.class.ancestors.any? { |kind| kind.name&.match?(/\A(Redis|ConnectionPool)/) }
  end

  # Returns a handle to a named filter. Nothing is contacted until the handle's first call.
  def self.connect(url, name: nil, **options)
    Stores.open(url, name, **options).extend(Events::Calls)
  end
end
