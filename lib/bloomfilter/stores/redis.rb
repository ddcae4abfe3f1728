# frozen_string_literal: true

require_relative "redis/server"
require_relative "redis/scripts"
require_relative "redis/shards"
require_relative "redis/record"
require_relative "redis/key_calls"
require_relative "redis/transfers"

class BloomFilter
  module Stores
    # A filter in Redis or Valkey. docs/architecture.md gives the protocol, and docs/formats.md the keys.
    class Redis < Handle
      include KeyCalls
      include Transfers

      def self.connect(target, name, **options)
        new(Server.new(target, **options.slice(*Server::OPTIONS)), name, **options.except(*Server::OPTIONS))
      end

      def initialize(server, name, **options)
        super(name, **options)
        if @options.values_at(:grow, :ttl, :counting).any? || @options[:scheme] == :md6
          raise Unsupported, "Redis holds only fixed filters of the default scheme"
        end

        @server = server
        @record = Record.new(server, self.name)
      end

      def info = join.then { on_live { |shards| shards.set_bits&.then { |set| describe(shards.layout, set) } } }

      def complete?
        join
        @record.load.fingerprint.positive? && @record.live.complete?
      end

      def clear
        join
        @record.replace(->(live) { live.layout }) { nil }
        self
      end

      def invalidate
        join
        @record.invalidate
        self
      end

      def drop
        @record.drop
        contacted(self)
      end

      private

      def location = @server.to_s

      def reach = @server.local? ? :host : :network

      def replicated? = true

      def fingerprint = join.then { @record.load.fingerprint }

      # Joining needs only the parameters, so a filter that has lost a shard can still be rebuilt.
      def stored_info = describe(@record.load.live.layout, 0)

      def create(options) = @record.create(Native::Layout.for(options)).then { stored_info }

      def describe(layout, set_bits) = { name:, **layout.info(set_bits) }

      def rebuild_with(source, options)
        join
        fingerprint = Native.fingerprint_of(source)
        @record.replace(->(live) { live.layout.replan(options) }, fingerprint:) do |shards|
          fresh = Fresh.new(@server, name, shards)
          yield fresh
        ensure
          fresh&.__send__(:close)
        end
      end

      # The block returns nil if a shard is gone. Either the filter was replaced, or this raises.
      def on_live
        shards = @record.live
        until (result = yield shards)
          shards = @record.after_missing(shards)
        end
        result
      end
    end
  end
end

require_relative "redis/fresh"
require_relative "redis/replacement"
