# frozen_string_literal: true

RSpec.describe "bloomd on a full disk" do
  # A small file system that only the daemon sees, and that we reach through its /proc entry.
  let(:daemon) do
    Dir.mkdir(path("disk"))
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m small "$0" && exec "$@"', path("disk")]
    bloomd("--capacity", 100_000, path("disk", "f"), command: [*mount, Bloomd::BINARY])
  end
  let(:filter) { daemon.connect }

  before { skip "this system allows no mount namespace" unless system("unshare -rm true", err: File::NULL) }

  def on_disk(name) = "/proc/#{daemon.pid}/root#{path("disk", name)}"

  def add_until_refused
    (1..).each_with_object([]) do |key, added|
      added << (filter.add(key) && key)
    rescue BloomFilter::Unavailable => e
      return [added, e.message]
    end
  end

  it "refuses adds, goes on checking, says why, and recovers by itself" do
    expect { File.write(on_disk("ballast"), "x" * (2**21)) }.to raise_error(Errno::ENOSPC)
    added, refusal = add_until_refused
    expect([refusal, filter.query(added.size + 1),
            filter.query_many(added).uniq]).to match([/No space left/, false, [true]])
    expect { filter.snapshot }.to raise_error(BloomFilter::Unavailable, /No space left/)
    expect(daemon.request("GET", "/healthz")).to have_attributes(code: "503", body: /No space left/)
    expect(daemon.metric('snapshot_failures_total{filter="default"}').to_i).to be >= 1

    File.delete(on_disk("ballast"))
    eventually { daemon.get("/healthz") == "OK\n" }
    filter << "after"
    FileUtils.cp(Dir[on_disk("f*")], path)
    expect(BloomFilter.load(path("f")).query_many([*added, "after"])).to all(be(true))
  end
end
