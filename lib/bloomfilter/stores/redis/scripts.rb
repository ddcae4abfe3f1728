# frozen_string_literal: true

require "digest/sha1"

class BloomFilter
  module Stores
    class Redis < Handle
      # A Lua script that takes one key.
      class Script
        attr_reader :sha

        def initialize(*parts)
          @text = parts.join.gsub(/^ +/, "").freeze
          @sha = Digest::SHA1.hexdigest(@text).freeze
        end

        def by_text(*key_and_arguments) = ["EVAL", @text, "1", *key_and_arguments]
      end

      # Everything that runs in the server. A script on a shard has the generation at the start of its
      # first argument, and answers nil if the shard is not there or is of another generation.
      module Scripts
        SHARD = <<~LUA
          local shard, given = KEYS[1], ARGV[1]
          local head = redis.call('GETRANGE', shard, '0', '63')
          if head:sub(1, 16) ~= given:sub(1, 16) then return false end
        LUA

        # Once a script has written, it is no longer refused for memory; and these writes need none.
        # It also keeps a shard from expiring, and is refused by a replica.
        WRITING = "redis.call('PERSIST', KEYS[1])\n"

        # After the generation come the number of bits a key has, and each key's bit offsets. Bits that
        # share a line come together, and the line is fetched once.
        PROBING = <<~LUA
          local byte, band, rshift, hashes = string.byte, bit.band, bit.rshift, given:byte(17)
          local function probe(from, missing)
            local fetched, line
            for at = from, from + 3 * hashes - 1, 3 do
              local a, b, c = byte(given, at, at + 2)
              local offset = a + 256 * b + 65536 * c
              local start = offset - offset % 512
              if start ~= fetched then
                fetched, line = start, redis.call('GETRANGE', shard, start / 8, start / 8 + 63)
              end
              if band(byte(line, rshift(offset - start, 3) + 1), rshift(128, offset % 8)) == 0 then
                if not missing then return 'M' end
                missing[#missing + 1] = offset
              end
            end
            return missing and missing[1] and 'M' or 'P'
          end
          local answers = {}
        LUA

        QUERY = Script.new(SHARD, PROBING, <<~LUA)
          for from = 18, #given, 3 * hashes do answers[#answers + 1] = probe(from) end
          return table.concat(answers)
        LUA

        VOUCH = Script.new(SHARD, PROBING, "return probe(18) == 'M' and head:sub(33, 48) or '0'")

        ADDING = <<~LUA
          local changed = 0
          for from = 18, #given, 3 * hashes do
            local missing = {}
            answers[#answers + 1] = probe(from, missing)
            for _, offset in ipairs(missing) do changed = changed + 1 - redis.call('SETBIT', shard, offset, '1') end
          end
          if changed > 0 then redis.call('BITFIELD', shard, 'INCRBY', 'i64', '448', changed) end
          return head:sub(17, 32) .. head:sub(49, 49) .. table.concat(answers)
        LUA

        # Answers with the shard's mark and state, and a letter for each key.
        ADD = Script.new(SHARD, WRITING, PROBING, ADDING)

        # WAIT covers only what its own connection wrote, and another may have set all of these bits.
        ADD_AND_TOUCH = Script.new(SHARD, WRITING, PROBING, "redis.call('SETRANGE', shard, '55', '\\0')\n", ADDING)

        HEAD = Script.new(SHARD, "return head")

        READ = Script.new(SHARD, "return redis.call('GETRANGE', shard, 64 + ARGV[2], 63 + ARGV[2] + ARGV[3])")

        # The scratch key is in the shard's slot, and lasts only for the call.
        TAKE_IN = Script.new(SHARD, <<~LUA)
          local scratch = '{' .. shard .. '}:merge'
          redis.call('SET', scratch, ARGV[2])
          redis.call('BITOP', 'OR', shard, shard, scratch)
          redis.call('DEL', scratch)
          redis.call('BITFIELD', shard, 'SET', 'i64', '448', redis.call('BITCOUNT', shard, '64', '-1'))
          return 1
        LUA

        # Generations only rise, so a process that is late cannot undo the work of the next. The
        # first write is one that a full server refuses.
        CREATE = Script.new(<<~LUA)
          local found = redis.call('GETRANGE', KEYS[1], '0', '15')
          if found >= ARGV[1] then return found == ARGV[1] and 1 end
          redis.call('SETBIT', KEYS[1], '0', '0')
          redis.call('DEL', KEYS[1])
          redis.call('SETRANGE', KEYS[1], 63 + ARGV[2], '\\0')
          redis.call('SETRANGE', KEYS[1], '0', ARGV[1] .. string.rep('0', 32) .. 'F')
          return 1
        LUA

        MARK = Script.new(SHARD, WRITING, <<~LUA)
          if head:sub(17, 32) < ARGV[2] then redis.call('SETRANGE', shard, '16', ARGV[2]) end
          return 1
        LUA

        UNMARK = Script.new(SHARD, WRITING, <<~LUA)
          if head:sub(17, 32) == ARGV[2] then redis.call('SETRANGE', shard, '16', string.rep('0', 16)) end
          return 1
        LUA

        # Sets the fingerprint, and the state to live.
        SEAL = Script.new(SHARD, WRITING, "return redis.call('SETRANGE', shard, '32', ARGV[2] .. 'L')")

        DELETE = Script.new(SHARD, "return redis.call('UNLINK', shard)")

        # Of any generation.
        EXISTS = Script.new("return redis.call('EXISTS', KEYS[1])")
        SWEEP = Script.new("return redis.call('UNLINK', KEYS[1])")

        # The record, and the server's time in microseconds.
        LOAD = Script.new(<<~LUA)
          local probe = redis.pcall('PERSIST', KEYS[1])
          if type(probe) == 'table' and probe.err:find('READONLY') then return probe end
          local time = redis.call('TIME')
          return {redis.call('GET', KEYS[1]) or '', time[1], time[2]}
        LUA

        # Replaces the record if it is still as it was read. An empty one stands for none.
        SWAP = Script.new(<<~LUA)
          local found = redis.call('GET', KEYS[1]) or ''
          if found ~= ARGV[1] and found ~= ARGV[2] then return 0 end
          #{WRITING.chomp}
          if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2]) end
          return 1
        LUA
      end
    end
  end
end
