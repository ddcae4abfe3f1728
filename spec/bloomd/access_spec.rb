# frozen_string_literal: true

RSpec.describe "access to bloomd" do
  let(:admin) do
    [%w[PUT /filters/new], %w[DELETE /filters/default], %w[GET /filters/default/snapshot],
     %w[PUT /filters/default/snapshot], %w[GET /filters/default/mapping],
     *%w[clear invalidate snapshot merge rebuilds].map { |route| ["POST", "/filters/default/#{route}"] }]
  end
  let(:everyday) { %w[/add?e=a /filters/default/check?e=a /filters /filters/default /metrics].map { ["GET", _1] } }

  def serve(*flags, **options) = bloomd("--dir", path("data"), "--capacity", 100, *flags, **options)

  def codes(daemon, requests, headers = {})
    requests.map do |request|
      daemon.request(*request, nil, headers).code
    end.uniq
  end

  it "wants the token for all but /healthz" do
    daemon = serve(env: { "BLOOMD_TOKEN" => "s3cret" })
    [{}, { "Authorization" => "Bearer s3cre" }, { "Authorization" => "Basic s3cret" }].each do |headers|
      expect(codes(daemon, admin + everyday + [%w[GET /nope]], headers)).to eq(["401"])
    end
    expect([daemon.get("/healthz"),
            codes(daemon, everyday, "Authorization" => "bearer s3cret")]).to eq(["OK\n", ["200"]])
    expect { daemon.connect.query("a") }.to raise_error(BloomFilter::Unauthorized)
    expect(BloomFilter.connect(daemon.url.sub("//", "//:s3cret@")).clear).to be_empty
  end

  it "reads a token file as an editor saves it, and refuses an empty one" do
    File.write(path("token"), "\uFEFFs3cret\r\n\r\n")
    expect(serve("--token-file", path("token")).connect(token: "s3cret")).to be_empty
    expect(failed_bloomd(path("f"), env: { "BLOOMD_TOKEN" => "" }).first).to include("BLOOMD_TOKEN must hold the token")
  end

  it "keeps only the everyday routes on a non-loopback address without a token, and all on its socket" do
    daemon = serve("-H", "0.0.0.0", "--socket", path("s"))
    expect([codes(daemon, everyday), codes(daemon, admin)]).to eq([["200"], ["403"]])
    expect(daemon.connect(capacity: 100)).to include("a")
    expect(BloomFilter.connect("unix://#{path("s")}").clear).to be_empty
  end

  it "keeps a web page from the routes that destroy" do
    daemon = serve
    [{ "Origin" => "null" }, { "Origin" => daemon.url }, { "Sec-Fetch-Site" => "cross-site" }].each do |headers|
      expect(codes(daemon, admin, headers)).to eq(["403"])
    end
  end

  it "replaces a stale socket, but not a live one or another file, and listens on no port" do
    daemon = serve("--socket", path("s"), tcp: false).restart(:KILL)
    expect(daemon.log).not_to include("http://")
    expect(failed_bloomd("--socket", path("s"), path("f")).first).to include("another process is listening")
    expect(failed_bloomd("--socket", path("data"), path("f")).first).to include("not a socket")
    expect(BloomFilter.connect("unix://#{path("s")}")).to be_empty
    expect { daemon.stop }.to change { File.exist?(path("s")) }.to(false)
  end

  it "takes options from the environment, and keeps a second bloomd out of its directory" do
    daemon = bloomd(env: { "BLOOMD_DIR" => path("data"), "BLOOMD_CAPACITY" => "77" })
    expect(daemon.connect.info).to include(capacity: 77)
    expect(failed_bloomd("--dir", path("data")).first).to include("held by a running bloomd")
  end
end
