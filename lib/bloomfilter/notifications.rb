# frozen_string_literal: true

require "active_support"
require "active_support/notifications"
require_relative "../bloomfilter" unless defined?(BloomFilter::Coder)

class BloomFilter
  module Events
    # Follows ActiveSupport's subscriptions. Asking it on every call would double a query's time.
    module Subscriptions
      CHANGING = Mutex.new

      def self.refresh
        CHANGING.synchronize do
          Events.listen_to(NAMES.select { |_, name| ActiveSupport::Notifications.notifier.listening?(name) }.keys)
        end
      end

      def subscribe(...) = super(...).tap { Subscriptions.refresh }

      def unsubscribe(...) = super(...).tap { Subscriptions.refresh }

      ActiveSupport::Notifications::Fanout.prepend(self)
      refresh
    end
  end
end
