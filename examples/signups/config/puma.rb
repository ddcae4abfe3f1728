# frozen_string_literal: true

bind "tcp://127.0.0.1:#{ENV.fetch("PORT", 3000)}"
workers Integer(ENV.fetch("WEB_CONCURRENCY", 2))
threads 1, Integer(ENV.fetch("RAILS_MAX_THREADS", 1))
preload_app! false

plugin :bloomd
