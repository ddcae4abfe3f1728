# frozen_string_literal: true

class BloomFilter
  module Stores
    # One filter for each name in this process.
    class Memory < Handle
      FILTERS = {} # rubocop:disable Style/MutableConstant -- this is the store
      CREATING = Mutex.new
      private_constant :FILTERS, :CREATING

      def self.clear_all = FILTERS.values.each(&:clear) # rubocop:disable Style/HashEachMethods -- others may add names

      def add(key) = filter.add(key) && self

      def add?(key) = filter.add?(key) && self

      def query(key) = filter.query(key)

      def delete(key) = filter.delete(key) && self

      def add_many(keys)
        Keys.each_slice(keys) { |slice| filter.add_many(slice) }
        self
      end

      def add_many?(keys) = filter.add_many?(keys)

      def query_many(keys) = filter.query_many(keys)

      def merge(other) = filter.merge(other) && self

      def info = filter.info.merge(name:)

      def clear = filter.clear && self

      def invalidate = filter.invalidate && self

      def save(path, format: :native) = filter.save(path, format:) && self

      def dump(format: :native) = filter.dump(format:)

      def restore(path)
        CREATING.synchronize { FILTERS[name]&.restore(path) || FILTERS.store(name, BloomFilter.load(path)) }
        contacted(self)
      end

      def drop
        stored.invalidate
        FILTERS.delete(name)
        contacted(self)
      end

      private

      def location = "memory:"

      def filter
        join
        stored
      end

      def stored
        FILTERS.fetch(name) do
          raise NotFound, "there is no filter named #{name} in this process (the store is memory:; " \
                          "url or BLOOMFILTER_URL names another)"
        end
      end

      def stored_info = stored.info

      def create(options) = CREATING.synchronize { FILTERS[name] ||= BloomFilter.new(**options) }.info

      def rebuild_with(source, options, &block) = filter.__send__(:rebuild_from, source, options, &block)

      def reach = :process

      def fingerprint = filter.__send__(:fingerprint)

      def vouch_absent(key) = filter.__send__(:vouch_absent, key)
    end
  end
end
