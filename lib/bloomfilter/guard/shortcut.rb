# frozen_string_literal: true

class BloomFilter
  class Guard
    # The commonest lookup, a String in a text column with a mapped filter, in half the calls that
    # Lookup makes. What that works out each time is here worked out once, for one model.
    class Shortcut
      def initialize(model, guard)
        @model = model
        @owner = guard.model
        @aliases = model.attribute_aliases
        @guards = model._bloom_filter_guards
        # ActiveRecord makes this anew whenever a column or a type may have changed.
        @types = model.attribute_types
        @link = guard.link
        @usable = !guard.shadow? && !@link.distrust && !@link.view.nil? && verbatim?(guard.column_name)
        @column = guard.column if @usable
        @writes = guard.writes
      end

      # A copy of a class shares its shortcuts, so the model is checked too.
      def current?(model)
        @model.equal?(model) && @link.current? && @types.equal?(model.attribute_types) &&
          @guards.equal?(model._bloom_filter_guards) && @aliases.equal?(model.attribute_aliases) &&
          (@owner.equal?(model) || Database.same_table?(@owner, model))
      end

      # :absent if no row has the value, :likely if the database must be asked, and nil if we cannot tell.
      # The first probe spares a hit all other work. It may be of the wrong key, which costs only a query.
      def verdict(model, value)
        return unless @usable && value.is_a?(String)
        return (:likely if @link.current?) if @link.view.vouch_absent(value).equal?(0)

        :absent if current?(model) && @writes.empty? && Database.own_table?(model) && lacks?(value)
      end

      private

      # Whether the column's type hands a String to the database unchanged.
      def verbatim?(name)
        @model.type_for_attribute(name).class.instance_method(:serialize).owner == ActiveModel::Type::ImmutableString
      end

      def lacks?(value)
        key = @column.lookup_key(value)
        key && @link.view.vouch_absent(key) == @column.fingerprint
      rescue StandardError
        false
      end
    end
  end
end
