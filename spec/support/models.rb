# frozen_string_literal: true

# Real tables and models for the specs of the guard. The group defines `database_url`.
module Models
  def connect_models
    require "logger"
    require "bloomfilter/active_record"
    ActiveRecord::Base.establish_connection(url: database_url, timeout: 20_000, pool: 10)
    cleanups << -> { ActiveRecord::Base.remove_connection && BloomFilter.configure }
  end

  def sql(statement) = ActiveRecord::Base.connection.execute(statement)

  # A model of a new table with these columns. The block is its body.
  def model(columns = "email varchar, name varchar", id: "id #{serial} PRIMARY KEY", &body)
    table = "t#{rand(2**40)}"
    sql("CREATE TABLE #{table} (#{[id, columns].compact.join(", ")})")
    model_of(table, &body)
  end

  def model_of(table, parent = ActiveRecord::Base, &body)
    stub_const("M#{rand(2**40)}", Class.new(parent)).tap do |model|
      model.table_name = table
      model.class_eval(&body) if body
    end
  end

  def guarded(column = :email, columns = "email varchar, name varchar", **options)
    model(columns) { bloom_filter column, capacity: 10_000, error_rate: 1e-6, grace: 0.05, **options }
  end

  def rebuilt(column = :email, *rest, **options)
    guarded(column, *rest, **options).tap { |model| model.rebuild_bloom_filter(column) }
  end

  def guard_of(model) = model._bloom_filter_guards.values.first

  def events(name, &block)
    payloads = []
    ActiveSupport::Notifications.subscribed(->(*, payload) { payloads << payload }, name, &block)
    payloads
  end

  def skips?(model, **conditions)
    statements = events("sql.active_record") { model.bloom_find_by(conditions) }
    statements.all? { |statement| statement[:name] == "SCHEMA" }
  end

  # Whether the guard is at work, and yet finds these.
  def guards?(model, column = :email, *values)
    skips?(model, column => 987_654) && values.all? { |value| model.bloom_exists?(column => value) }
  end

  def on_other_connection(&block) = Thread.new { ActiveRecord::Base.connection_pool.with_connection(&block) }
end
