# frozen_string_literal: true

class BloomFilter
  class Guard
    # One `bloom_find_by` or `bloom_exists?`. Whatever it does not fully understand goes to the database.
    module Lookup
      class << self
        # Returns `nothing` if the filter rules out every row, and otherwise what the block finds.
        # `shortcuts` are the model's own, by the name in the conditions.
        def run(model, shortcuts, conditions, nothing, &block)
          return yield unless conditions.is_a?(Hash)

          if conditions.size == 1 && !Events.heard?(:lookup)
            name = conditions.keys[0]
            value = conditions[name]
            verdict = shortcuts[name]&.verdict(model, value) || renew(model, shortcuts, name)&.verdict(model, value)
            return verdict == :absent ? nothing : yield if verdict
          end
          in_full(model, conditions, nothing, &block)
        end

        def guard_for(model, name)
          name = name.is_a?(Symbol) ? name.name : name
          guard = model._bloom_filter_guards[model.attribute_aliases[name] || name]
          guard if guard && (guard.model.equal?(model) || Database.same_table?(guard.model, model))
        end

        private

        def renew(model, shortcuts, name)
          return if shortcuts[name]&.current?(model)

          guard_for(model, name)&.then { |guard| shortcuts[name] = Shortcut.new(model, guard) }
        end

        def in_full(model, conditions, nothing, &block)
          guard, key = guarded(model, conditions)
          return yield unless guard
          return shadow(guard, key, &block) if guard.shadow?
          return report(guard, :skipped, nothing) if key && !guard.link.distrust && guard.lacks?(key)

          found = yield
          report(guard, found ? :found : :not_found, found)
        end

        def guarded(model, conditions)
          return unless conditions.size == 1 || distinct_columns?(model, conditions)

          conditions.each_pair do |name, value|
            guard = guard_for(model, name)
            return [guard, (key(model, guard, value) if Database.own_table?(model))] if guard
          end
          nil
        end

        def distinct_columns?(model, conditions)
          names = conditions.keys.map { |name| model.attribute_aliases.fetch(name.to_s, name.to_s) }
          names.uniq.size == names.size && names.all? { |name| model.columns_hash.key?(name) }
        end

        def key(model, guard, value)
          return unless value in String | Symbol | Numeric

          guard.column.lookup_key(model.type_for_attribute(guard.column_name).serialize(value))
        rescue StandardError
          # A value out of range, say, or one that the normalizer refuses. `find_by` knows what to do.
          nil
        end

        # The filter is asked again, since the row may have been written in between.
        def shadow(guard, key)
          lacked = key && guard.lacks?(key)
          found = yield
          return report(guard, lacked ? :would_skip : :not_found, found) unless found

          mismatch(guard) if lacked && guard.lacks?(key)
          report(guard, :found, found)
        end

        def mismatch(guard)
          guard.model.logger&.error("bloomfilter: #{guard} has a row that its filter reports absent")
          Events.emit(:mismatch, **payload(guard))
        end

        def report(guard, outcome, result)
          Events.emit(:lookup, **payload(guard), outcome:) if Events.heard?(:lookup)
          result
        end

        def payload(guard) = { filter: guard.name, model: guard.model.name, column: guard.column_name }
      end
    end
  end
end
