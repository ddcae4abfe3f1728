# frozen_string_literal: true

require "rails/generators"

class BloomFilter
  # rails generate bloomfilter:install
  class InstallGenerator < Rails::Generators::Base
    namespace "bloomfilter:install"
    desc "Writes config/bloomfilter.yml."
    source_root File.expand_path("templates", __dir__)

    def write_configuration
      copy_file "bloomfilter.yml.tt", "config/bloomfilter.yml"
      say "Add `plugin :bloomd` to config/puma.rb, to run the daemon beside Puma." if behavior == :invoke
    end
  end
end
