# frozen_string_literal: true

require "json"
require_relative "../http/client"
require_relative "daemon/key_calls"
require_relative "daemon/transfers"

class BloomFilter
  module Stores
    # A filter in bloomd.
    class Daemon < Handle
      include KeyCalls
      include Transfers

      INFO = %i[name kind scheme seed ttl bits hashes capacity error_rate approx_size fill_ratio
                current_error_rate bytes].freeze
      HEX = /\A\h{16}\z/
      # What we rely on in bloomd's description of a filter.
      DESCRIBED = { kind: [String], scheme: [String], complete: [true, false], fingerprint: [HEX, nil],
                    fill_ratio: [0..1], approx_size: [0.., nil] }.freeze

      def self.connect(url, name, mapped: true, **options)
        raise Unsupported, "bloomd does not serve counting filters; use memory:" if options[:counting]
        raise ArgumentError, "mapped must be true or false" unless [true, false].include?(mapped)

        client = HTTP::Client.new(HTTP::Endpoint.new(url, **options.slice(*HTTP::Endpoint::OPTIONS)))
        store = mapped && url.start_with?("unix:") ? Mapped : Daemon
        store.new(client, name, **options.except(*HTTP::Endpoint::OPTIONS))
      end

      def initialize(client, name, **options)
        super(name, **options)
        @client = client
        # With no name, single keys take the classic routes, which the classic server has too.
        route_to("/filters/#{self.name}", classic: name.nil?)
      end

      def info
        join
        described = describe("GET")
        public_info(described).merge(snapshot_age: described[:snapshot_age], mapped: mapped?)
      end

      def clear = manage("POST", "/clear")

      def invalidate = manage("POST", "/invalidate", repeatable: true)

      # Has bloomd save its snapshot now, and returns once that is durable.
      def snapshot = manage("POST", "/snapshot", repeatable: true)

      def drop
        reply = @client.call("DELETE", @path, patient: true)
        reply == "DROPPED\n" ? contacted(self) : @client.unexpected!
      end

      private

      def location = @client.to_s

      def mapped? = false

      def stored_info = public_info(describe("GET"))

      def create(options) = public_info(describe("PUT", body: JSON.generate(options), repeatable: true, patient: true))

      def public_info(described)
        described.slice(*INFO).merge(described.slice(:kind, :scheme).transform_values(&:to_sym))
      end

      def manage(method, route, **how)
        join
        describe(method, route, patient: true, **how)
        self
      end

      def describe(method, route = "", **how) = @client.json(method, @path + route, DESCRIBED, **how)

      def rebuild_with(source, options, &block)
        join
        Rebuild.new(@client, name, @path).run(options.merge(source:), &block)
      end

      def reach = @client.local? ? :host : :network

      def fingerprint
        join
        describe("GET")[:fingerprint].to_s.hex
      end
    end
  end
end

require_relative "daemon/fresh"
require_relative "daemon/rebuild"
require_relative "daemon/mapped"
require_relative "daemon/sweeper"
