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
          @sha = Digest::SHA1.hexdigest(@text).b.freeze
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

        # A replica, or a primary that knows it is cut off from its replicas, may lack the latest adds.
        LEADING = <<~LUA
          local probe = redis.pcall('PERSIST', KEYS[1])
          local refusal = type(probe) == 'table' and probe.err or ''
          if refusal:find('READONLY') or refusal:find('NOREPLICAS') then return probe end
        LUA

        # After the generation come the number of lines that a key has, and each key's lines, in 28 bytes
        # each: a byte's place and a mask for each of six bits, and the line's range. A lost shard has no bits.
        PROBING = <<~LUA
          local byte, stride = string.byte, 28 * ARGV[1]:byte(17)
          local function has(from)
            for at = from, from + stride - 1, 28 do
              local a, A, b, B, c, C, d, D, e, E, f, F, first, last = struct.unpack('BBBBBBBBBBBBss', ARGV[1], at)
              local line = redis.call('GETRANGE', KEYS[1], first, last)
              if #line < 64 or byte(line, a) % (2 * A) < A or byte(line, b) % (2 * B) < B
                or byte(line, c) % (2 * C) < C or byte(line, d) % (2 * D) < D
                or byte(line, e) % (2 * E) < E or byte(line, f) % (2 * F) < F then return false end
            end
            return true
          end
        LUA

        # "Present" is never unsafe, so only "absent" needs the generation and the role checked.
        QUERY = Script.new(PROBING, "if has(18) then return 'P' end\n", SHARD, LEADING, "return 'M'")

        VOUCH = Script.new(PROBING, "if has(18) then return '0' end\n", SHARD, LEADING, "return head:sub(33, 48)")

        QUERY_MANY = Script.new(SHARD, LEADING, PROBING, <<~LUA)
          local answers = {}
          for from = 18, #given, stride do answers[#answers + 1] = has(from) and 'P' or 'M' end
          return table.concat(answers)
        LUA

        # Redis counts a byte's bits from the top.
        ADDING = <<~LUA
          local stride, changed, answers = 28 * given:byte(17), 0, {}
          local place = {[128] = 0, [64] = 1, [32] = 2, [16] = 3, [8] = 4, [4] = 5, [2] = 6, [1] = 7}
          for from = 18, #given, stride do
            local before = changed
            for at = from, from + stride - 1, 28 do
              local picks = {struct.unpack('BBBBBBBBBBBBss', given, at)}
              local line = redis.call('GETRANGE', shard, picks[13], picks[14])
              for nth = 1, 11, 2 do
                local index, mask = picks[nth], picks[nth + 1]
                if line:byte(index) % (2 * mask) < mask and (nth == 1 or index ~= picks[1] or mask ~= picks[2]) then
                  changed = changed + 1 - redis.call('SETBIT', shard, 8 * (picks[13] + index - 1) + place[mask], '1')
                end
              end
            end
            answers[#answers + 1] = changed > before and 'M' or 'P'
          end
          if changed > 0 then redis.call('BITFIELD', shard, 'INCRBY', 'i64', '448', changed) end
          return head:sub(17, 32) .. head:sub(49, 49) .. table.concat(answers)
        LUA

        # Answers with the shard's mark and state, and a letter for each key.
        ADD = Script.new(SHARD, WRITING, ADDING)

        # WAIT covers only what its own connection wrote, and another may have set all of these bits.
        ADD_AND_TOUCH = Script.new(SHARD, WRITING, "redis.call('SETRANGE', shard, '55', '\\0')\n", ADDING)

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

        # Of any generation before the one given.
        SWEEP = Script.new(<<~LUA)
          return redis.call('GETRANGE', KEYS[1], '0', '15') < ARGV[1] and redis.call('UNLINK', KEYS[1]) or 0
        LUA

        # The record, and the server's time in microseconds.
        LOAD = Script.new(LEADING, <<~LUA)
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
