# frozen_string_literal: true

# Signs people up, and says whether an address is taken.
class UsersController < ActionController::API
  def show
    taken = User.bloom_exists?(email: params.require(:email))
    response.headers["X-Lookup"] = Thread.current[:lookup].to_s
    render plain: taken ? "taken\n" : "free\n"
  end

  def create
    User.create!(email: params.require(:email))
    BloomFilter[:visitors] << request.remote_ip
    render plain: "created\n", status: :created
  rescue ActiveRecord::RecordNotUnique
    render plain: "taken\n", status: :conflict
  rescue BloomFilter::Unavailable
    render plain: "try again\n", status: :service_unavailable
  end
end
