# frozen_string_literal: true

# Three masters, each with a replica.
class RedisCluster
  attr_reader :nodes

  def initialize(directory)
    @nodes = Array.new(6) do |nth|
      RedisServer.new(directory, "--cluster-enabled", "yes", "--cluster-config-file", "nodes-#{nth}.conf",
                      "--cluster-port", RedisServer.free_port, "--cluster-node-timeout", 2000,
                      "--repl-ping-replica-period", 1)
    end
    manage("create", *nodes.map { |node| address(node) }, "--cluster-replicas", 1)
    Timeout.timeout(60) { sleep 0.05 until ready? }
  end

  def url = nodes.first.url

  def masters = nodes.select { |node| node.pid && node.cli("ROLE").start_with?("master") }

  def move_slots(from, to, count)
    manage("reshard", address(from), "--cluster-from", from.cli("CLUSTER", "MYID"), "--cluster-to",
           to.cli("CLUSTER", "MYID"), "--cluster-slots", count)
  end

  def stop = nodes.each(&:stop)

  private

  def address(node) = "127.0.0.1:#{node.port}"

  def manage(*words)
    output = nodes.first.cli("--cluster", *words, "--cluster-yes")
    raise output if output.match?(/\[ERR\]|failed/)
  end

  def ready?
    nodes.all? { |node| node.cli("CLUSTER", "INFO").include?("cluster_state:ok") } &&
      nodes.count { |node| node.cli("INFO", "replication").match?(/master_link_status:up.*slave_repl_offset:[1-9]/m) } == 3
  end
end
