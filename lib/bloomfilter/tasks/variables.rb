# frozen_string_literal: true

class BloomFilter
  module Tasks
    # The NAME=value arguments of a task. One that is empty counts as not given.
    module Variables
      class << self
        def [](name) = ENV.fetch(name, "").then { |value| value unless value.empty? }

        def fetch(name, meaning) = self[name] || raise(Failure, "give #{name}=#{meaning}")

        def flag?(name)
          case self[name]&.downcase
          when nil, "0", "false", "no" then false
          when "1", "true", "yes" then true
          else raise Failure, "#{name} must be 1 or 0, not #{self[name].inspect}"
          end
        end

        def number(name)
          number = Options.parse_number(self[name])
          return number unless number.is_a?(String)

          raise Failure, "#{name} must be a plain number, such as 1000000 or 0.001, not #{number.inspect}"
        end

        def sizing
          { capacity: number("CAPACITY"), error_rate: number("ERROR_RATE"), ttl: number("TTL"),
            grow: (flag?("GROW") if self["GROW"]) }.compact
        end

        # A file to write, which must be new unless FORCE= is given.
        def new_file(name)
          path = fetch(name, "the file to write")
          raise Failure, "#{path} exists; add FORCE=1 to replace it" if File.exist?(path) && !flag?("FORCE")

          path
        end
      end
    end
  end
end
