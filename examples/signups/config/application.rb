# frozen_string_literal: true

require "logger"
require "rails"
require "active_record/railtie"
require "action_controller/railtie"
require "bloomfilter"

module Signups
  # The smallest application that has a model and a controller.
  class Application < Rails::Application
    config.load_defaults Rails::VERSION::STRING.to_f
    config.api_only = true
    config.eager_load = Rails.env.production?
    config.cache_classes = Rails.env.production?
    config.log_level = :warn
    config.secret_key_base = SecureRandom.hex(32)

    routes.append { resource :users, only: %i[show create] }

    ActiveSupport::Notifications.subscribe("lookup.bloomfilter") do |event|
      Thread.current[:lookup] = event.payload[:outcome]
    end
  end
end
