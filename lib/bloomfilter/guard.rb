# frozen_string_literal: true

require_relative "guard/column"
require_relative "guard/database"
require_relative "guard/hooks"
require_relative "guard/link"
require_relative "guard/lookup"
require_relative "guard/shortcut"
require_relative "guard/write"
require_relative "guard/values"

class BloomFilter
  # The filter of one column. docs/architecture.md says why it is never wrong.
  class Guard
    OPTIONS = %i[name normalize version shadow grace].freeze
    # Seconds that a rebuild waits for older transactions, where the database cannot be asked.
    GRACE = 5

    @declared = {}.freeze

    class << self
      def declare(model, column, **options)
        new(model, column, **options).tap do |guard|
          Hooks.install
          # By name, so that a model that is reloaded takes the place of the old one.
          @declared = @declared.merge([model.name || model, guard.column_name] => guard).freeze
        end
      end

      def all = @declared.values

      # A table of that name in any schema or database: an add too many does no harm.
      def on(table)
        @loader&.call
        @loader = nil
        all.select { |guard| bare(guard.model.table_name).casecmp?(bare(table)) }
      end

      # The block loads the models that declare guards. It runs once, before the first row is written.
      def loading_models(&loader)
        @loader = loader
        Hooks.install
      end

      def testing?
        (defined?(Rails.env) ? Rails.env : ENV.fetch("RAILS_ENV") { ENV.fetch("RACK_ENV", nil) }) == "test"
      end

      private

      def bare(table) = table.to_s.delete('"').rpartition(".").last
    end

    attr_reader :model, :column_name, :writes

    def initialize(model, column, **options)
      @model = model
      @column_name = model.attribute_aliases.fetch(column.to_s, column.to_s)
      @options = options.slice(*OPTIONS)
      @sizing = Options.check(options.except(*OPTIONS))
      @writes = Write::Open.new
      check_options
    end

    def name = @name ||= (@options[:name] || default_name).to_s

    def to_s = "#{model}.#{column_name}"

    def shadow? = @options[:shadow] == true

    # Nothing else can write to a filter that is private to this process, so we know its writers.
    def grace = @options[:grace]&.to_f || (link.reach == :process ? 0 : GRACE)

    def link
      @link&.current? ? @link : @link = Link.new(name, @sizing)
    end

    def filter = link.filter

    # Read again after `reset_column_information`.
    def column
      return @column if @column&.of?(model.columns_hash[column_name])

      @column = Column.new(model, column_name, *@options.values_at(:normalize, :version))
    end

    # Whether the filter knows that no row has this key. Never raises for the store.
    def lacks?(key) = link.vouches?(key, column.fingerprint) && !writes.older_than?(grace)

    # Why lookups go to the database; nil if they may skip it.
    def obstacle
      column.refusal || link.distrust || link.incompleteness(column.fingerprint) || ("shadow: true is set" if shadow?)
    end

    def rebuild(**sizing, &block)
      check_kind(sizing)
      scanned = usable_column
      Database.on_writer(model) do |database|
        Events.emit(:rebuild, filter: name, method: :rebuild_bloom_filter) do
          link.rebuild(scanned, sizing) do |fresh|
            database.await_writers(grace)
            each_batch(database, scanned, fresh.method(:add_many), &block)
          end
        end
      end
      filter
    end

    # Returns how many rows have a key that the filter lacks.
    def count_missing(&block)
      missing = 0
      count = ->(keys) { missing += filter.query_many(keys).count(false) }
      Database.on_writer(model) { |database| each_batch(database, usable_column, count, &block) }
      missing
    end

    private

    def default_name
      owner = model.connection_specification_name
      prefix = "#{owner.underscore}." unless owner == "ActiveRecord::Base"
      "#{prefix}#{model.table_name}.#{column_name}".gsub(/[^\w.-]/, "_")
    end

    def usable_column = column.tap { |found| raise Unsupported, found.refusal if found.refusal }

    # Yields the number of rows in each batch, for whoever shows progress.
    def each_batch(database, scanned, work)
      database.scan(column_name) do |values|
        work.call(values.filter_map { |value| scanned.key(value) })
        yield values.size if block_given?
      end
    end

    def check_options
      check_kind(@sizing)
      Native.check_options(@sizing) if Options.sized?(@sizing)
      normalize, shadow, grace = @options.values_at(:normalize, :shadow, :grace)
      raise ArgumentError, "shadow must be true or false" unless shadow in true | false | nil
      raise ArgumentError, "grace must be a number of seconds" unless grace.nil? || (grace.is_a?(Numeric) && grace >= 0)
      return if normalize.nil? || normalize.respond_to?(:call) || (normalize.is_a?(Symbol) && "".respond_to?(normalize))

      raise ArgumentError, "normalize must be a lambda, or the name of a String method"
    end

    def check_kind(options)
      refused = %i[ttl counting].find { |kind| options[kind] }
      raise ArgumentError, "bloom_filter takes no #{refused}: it would lose keys whose rows remain" if refused
    end
  end
  private_constant :Guard
end
