# frozen_string_literal: true

# The least of a fiber scheduler: a fiber that waits for a socket lets the others run.
class TurnTaker
  def initialize = @waiting = []

  def fiber(&block) = Fiber.new(blocking: false, &block).tap(&:resume)

  def io_wait(io, events, timeout)
    sets = events.anybits?(IO::READABLE) ? [[io], nil] : [nil, [io]]
    loop do
      @waiting << Fiber.current
      Fiber.yield
      return events if IO.select(*sets, nil, 0)
      return false if timeout&.zero?
    end
  end

  def close = (@waiting.shift.resume until @waiting.empty?)

  def block(*) = raise(NotImplementedError)

  def unblock(*) = raise(NotImplementedError)

  def kernel_sleep(*) = raise(NotImplementedError)
end
