# frozen_string_literal: true

require "tmpdir"

class BloomFilter
  module Tasks
    # A filter in the configured store: FILTER=name.
    class Live
      class << self
        def named(name, sizing)
          guard = guards.find { |declared| declared.name == name }
          return new(guard.filter, guard) if guard

          new(Configuration.current.connect(name, sizing.key?(:capacity) ? sizing : {}), nil)
        end

        def all = (guards.map(&:name) | Configuration.current.names).map { |name| named(name, {}) }

        private

        # Loads the application first, for its configuration and its models.
        def guards
          Rake::Task[:environment].invoke if Rake::Task.task_defined?(:environment)
          Rails.application.eager_load! if defined?(Rails.application) && Rails.application
          BloomFilter.const_defined?(:Guard, false) ? Guard.all : []
        end
      end

      attr_reader :filter, :guard

      def initialize(filter, guard)
        @filter = filter
        @guard = guard
      end

      def to_s = filter.name

      def keys?
        !filter.empty?
      rescue NotFound
        false
      end

      def snapshot_age = filter.info[:snapshot_age]

      def change
        warn "#{self}: the store is memory:, so this lasts only until rake exits" if filter.is_a?(Stores::Memory)
        yield filter
      end

      def restore(path) = change { filter.restore(path) }

      def save(path) = filter.save(path)

      # Nothing is kept: a download is checked as it is saved.
      def verify = Dir.mktmpdir("bloomfilter") { |directory| filter.save(File.join(directory, "copy")) }
    end
  end
end
