# frozen_string_literal: true

ActiveRecord::Schema.define do
  create_table :users, if_not_exists: true do |table|
    table.string :email, null: false, index: { unique: true }
  end
end
