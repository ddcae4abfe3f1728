# frozen_string_literal: true

# Most addresses that are looked up belong to nobody.
class User < ActiveRecord::Base
  bloom_filter :email, capacity: 1_000_000, error_rate: 0.001, grace: 1
end
