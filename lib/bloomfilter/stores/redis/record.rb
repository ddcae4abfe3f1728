# frozen_string_literal: true

require_relative "catalog"

class BloomFilter
  module Stores
    class Redis < Handle
      # What one handle knows of its filter. Shards say when that is out of date.
      class Record
        def initialize(server, name)
          @server = server
          @name = name
          @catalog = Catalog.new(server, name)
          @entry = nil
        end

        def live = (@entry || load).live

        # A filter that was flushed and then made again by someone else is not the one that we joined.
        def load
          entry = @catalog.read
          raise NotFound, "there is no filter named #{@name} in Redis at #{@server}" unless entry.live
          return @entry = entry if @entry.nil? || @entry.lineage == entry.lineage

          raise NotFound, "#{@name} vanished from Redis at #{@server} and was made anew; connect again to use that"
        end

        # The shards to try instead of these, one of which is gone.
        def after_missing(shards)
          load.live.tap do |live|
            next unless live.generation == shards.generation

            raise Unavailable, "#{@name} in Redis at #{@server} has lost a shard, to eviction, a flush or a " \
                               "failover; rebuild, restore or clear it"
          end
        end

        # Where keys must also go, after these shards took them and showed this mark; nil for nowhere.
        def successor(shards, mark)
          entry = @entry.fresh&.generation == mark ? @entry : load
          return entry.fresh if entry.fresh&.generation == mark
          return entry.live unless entry.live.generation == shards.generation

          shards.unmark(mark)
          nil
        end

        # Makes the filter, unless another process does.
        def create(layout)
          until (entry = @catalog.read).live
            next sleep(0.02) if entry.fresh

            check_no_shards(layout)
            Replacement.new(@catalog, entry, layout, 0).run { nil }
          end
        end

        # Fills a new generation in the block, and swaps it in. `plan` gives its layout from the live
        # shards. Only a rebuild has a fingerprint; anything else ends a rebuild that is under way.
        def replace(plan, fingerprint: 0, &block)
          loop do
            entry = load
            raise Unavailable, "another rebuild of #{@name} is under way" if entry.fresh && fingerprint.positive?
            next entry.rebuilding? ? @catalog.abort(entry) : sleep(0.02) if entry.fresh

            return load if Replacement.new(@catalog, entry, plan.call(entry.live), fingerprint).run(&block)
          end
        end

        # As `replace`, whatever is or is not there.
        def overwrite(layout, &)
          @entry = nil
          return replace(->(_) { layout }, &) if @catalog.read.live

          @catalog.sweep if @catalog.read.absent?
          made = Replacement.new(@catalog, @catalog.read, layout, 0).run(&)
          made or raise Unavailable, "another process is making #{@name}"
        end

        # The shards go first: a guard believes them, and a writer asks the record whether to do this.
        def invalidate
          loop do
            entry = load
            next @catalog.abort(entry) if entry.rebuilding?

            entry.live.seal(0)
            break if @catalog.write(entry, fingerprint: nil)
          end
        end

        def drop
          found = @catalog.drop
          @entry = nil
          found or raise NotFound, "there is no filter named #{@name} in Redis at #{@server}"
        end

        private

        # The record is seldom read, so eviction takes it first. A new filter in its place would
        # report the old one's keys absent.
        def check_no_shards(layout)
          return unless @catalog.shards?(layout.shards) && @catalog.read.absent?

          raise Unavailable, "#{@name} in Redis at #{@server} has lost its parameters, and only shards are left; " \
                             "restore it, or drop it to start afresh"
        end
      end
    end
  end
end
