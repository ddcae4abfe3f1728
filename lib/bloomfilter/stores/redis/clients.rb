# frozen_string_literal: true

require "uri"

class BloomFilter
  module Stores
    class Redis < Handle
      # Lends a client to one call at a time.
      module Clients
        # Clients that we make from a URL, as many as there are calls at once.
        class Own
          MAX_IDLE = 64

          def initialize(url, timeout: 5, ca_file: nil)
            @uri = parse(url)
            @options = { timeout: Options.timeout(timeout), reconnect_attempts: 1 }
            @options[:ssl_params] = { ca_file: File.path(ca_file) } if ca_file
            @modern = load?("redis-client") || (!load?("redis") && missing("redis-client or the redis"))
            @nodes = nil
            @idle = []
            @pid = Process.pid
          end

          # A client whose call failed is not used again, so the next one also learns a cluster afresh.
          def with
            client = take
            result = yield client
            finished = true
            result
          ensure
            finished && @idle.size < MAX_IDLE ? @idle.push(client) : client&.close
          end

          def aside = yield(self)

          def local? = Options.loopback?(@uri.hostname)

          def to_s = "#{@uri.scheme}://#{@uri.host}:#{@uri.port || 6379}#{@uri.path}"

          private

          def parse(url)
            uri = URI.parse(url)
            raise URI::InvalidURIError if uri.host.to_s.empty? || uri.query || !uri.path.match?(%r{\A(/\d*)?\z})

            uri
          rescue URI::InvalidURIError
            # The cause would quote the URL, and so its password.
            raise ArgumentError, "url must look like redis://user:password@host:port/0, with no query and the " \
                                 "password percent-encoded", cause: nil
          end

          def load?(feature)
            require feature
            true
          rescue LoadError
            false
          end

          def missing(gem) = raise(Unsupported, "#{self} needs the #{gem} gem; add it to your Gemfile")

          # A parent's clients are dropped and not closed, which would end its TLS sessions.
          def take
            unless @pid == Process.pid
              @idle = []
              @pid = Process.pid
            end
            @nodes ||= cluster_nodes
            @idle.pop || make(@nodes)
          end

          # None for a single server. A cluster is then found even if the node of the URL has gone.
          def cluster_nodes
            client = make([])
            ask = ->(*command) { Drivers.for(client).call(client, command) }
            return [] unless ask.call("INFO", "cluster").include?("cluster_enabled:1")

            missing("redis-cluster-client") if @modern && !load?("redis-cluster-client")
            others = ask.call("CLUSTER", "NODES").scan(/^\h+ (\S+):([1-9]\d*)@/)
            [@uri.to_s, *others.map { |host, port| url_at(host, port) }].uniq
          rescue StandardError => e
            # Some accounts and proxies may not ask.
            e.message.match?(/\A(NOPERM|ERR unknown command)/) ? [] : raise
          ensure
            client&.close
          end

          def url_at(host, port)
            "#{@uri.scheme}://#{"#{@uri.userinfo}@" if @uri.userinfo}#{host.include?(":") ? "[#{host}]" : host}:#{port}"
          end

          def make(nodes)
            # OpenSSL would not name a file that is missing.
            @options.dig(:ssl_params, :ca_file)&.then { |path| File.stat(path) }
            url = @uri.to_s
            return ::Redis.new(**(nodes.any? ? { cluster: nodes } : { url: }), **@options) unless @modern

            (nodes.any? ? ::RedisClient.cluster(nodes:, **@options) : ::RedisClient.config(url:, **@options)).new_client
          end
        end

        # The user's client or pool.
        class Given
          LOCK = :@bloomfilter_lock

          def initialize(source)
            @source = source
            @pool = %w[ConnectionPool RedisClient::Pooled].intersect?(source.class.ancestors.map(&:name))
            # A client of the redis gem locks itself. A bare RedisClient does not, and handles may share it.
            @bare = !@pool && Drivers.for(source) == Drivers::RedisClient
            @lock = source.instance_variable_get(LOCK) || source.instance_variable_set(LOCK, Mutex.new) if @bare
            @checked = false
          end

          def with
            return @source.with { |client| yield checked(client) } if @pool

            @bare ? @lock.synchronize { yield checked(@source) } : yield(checked(@source))
          end

          def aside
            return yield(self) unless @bare

            client = @source.config.new_client
            yield Given.new(client)
          ensure
            client&.close
          end

          def local? = false

          def to_s = "the given #{@source.class}"

          private

          def checked(client)
            return client if @checked

            replicas = Drivers.for(client).reads_replicas?(client)
            raise Unsupported, "a client that reads from replicas could miss an add" if replicas

            @checked = true
            client
          end
        end
      end
    end
  end
end
