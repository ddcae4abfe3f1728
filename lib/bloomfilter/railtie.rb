# frozen_string_literal: true

require_relative "notifications"
require_relative "supervisor"

class BloomFilter
  # Reads config/bloomfilter.yml, and adds the rake tasks and the ActiveRecord guard.
  class Railtie < Rails::Railtie
    FILE = "config/bloomfilter.yml"

    initializer "bloomfilter.configure", before: :load_config_initializers do |app|
      file = app.root.join(FILE)
      BloomFilter.configure(url: default_url(app), **(file.exist? ? app.config_for(file) : {}).to_h.compact)
    rescue ArgumentError => e
      raise ArgumentError, "#{FILE}: #{e.message}"
    end

    initializer "bloomfilter.active_record" do
      ActiveSupport.on_load(:active_record) { require "bloomfilter/active_record" }
    end

    rake_tasks { require "bloomfilter/tasks" }

    private

    def default_url(app)
      return "memory:" if Rails.env.development? || Rails.env.test?

      ENV.fetch("BLOOMFILTER_URL", nil).presence || "unix://#{Supervisor.socket(app.root)}"
    end
  end
end
