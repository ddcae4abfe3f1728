# frozen_string_literal: true

class BloomFilter
  # What BloomFilter.connect returns: a named filter in some store. Each store is a subclass.
  #
  # For the ActiveRecord guard, each also has these private methods:
  #
  # reach::              who else sees the filter: :process, :host or :network
  # fingerprint::        stands for the source that its last rebuild scanned; 0 if it is not complete
  # vouch_absent(key)::  that fingerprint if the key is absent, and otherwise 0, in one operation
  class Handle
    # What is left to do at the first contact. It is an object of its own, so a frozen handle works.
    Contact = Struct.new(:joined, :may_create)

    # For what a rebuild yields.
    module Unfinished
      %i[clear invalidate snapshot drop restore rebuild].each do |method|
        define_method(method) { |*, **| raise Unsupported, "the fresh filter of a rebuild has no #{method}" }
      end
    end

    private_constant :Contact, :Unfinished

    attr_reader :name

    def initialize(name, **options)
      @name = -(name || "default").to_s
      Native.check_name(@name)
      @options = Options.check(options)
      Native.check_options(@options) if Options.sized?(@options)
      @contact = Contact.new(@options.empty?, Options.sized?(@options))
    end

    def <<(key) = add(key)

    def include?(key) = query(key)

    def delete(_key) = raise(Unsupported, "only a counting filter in memory can delete")

    def empty? = info.fetch(:fill_ratio).zero?

    def approx_size = info.fetch(:approx_size) || Float::INFINITY

    def rebuild(**options, &block)
      raise ArgumentError, "rebuild needs a block" unless block

      rebuild_from("", options, &block)
    end

    def complete? = !fingerprint.zero?

    def inspect = "#<#{self.class} #{name} at #{location}>"

    def _dump(_depth) = raise(TypeError, "a connected filter cannot be marshalled; use its dump")

    # These two would otherwise write out every instance variable, and so a token or a password.
    def as_json(*) = { "name" => name, "location" => location }

    def encode_with(_coder) = raise(TypeError, "a connected filter cannot be written as YAML; use its dump")

    private

    def rebuild_from(source, options, &block)
      rebuild_with(source, Options.for_rebuild(options, @options), &block)
      self
    end

    # The first contact creates a missing filter, or checks the one that is there. No later one does,
    # since a filter that has vanished must not come back empty.
    def join
      return if @contact.joined

      Options.identity(contacted(find_or_create)).each do |option, found|
        asked = @options.fetch(option, found)
        next if asked == found

        raise Incompatible, "#{name} at #{location} has #{option}: #{found.inspect}, not #{asked.inspect}"
      end
      @contact.joined = true
    end

    # Whether a failover can lose an add that was acknowledged.
    def replicated? = false

    # The Native::View through which the bits can be read in place, if the store has one.
    def view = nil

    def contacted(result)
      @contact.may_create = false
      result
    end

    # Another thread may make the first contact while we look, so our right to create is noted first.
    def find_or_create
      may_create = @contact.may_create
      stored_info
    rescue NotFound
      may_create ? create(@options) : raise
    end
  end
end
