# frozen_string_literal: true

require "openssl"

RSpec.describe "the client, through nginx with TLS" do
  let(:port) { TCPServer.open("127.0.0.1", 0) { |server| server.addr[1] } }

  before do
    system(*%w[openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=bloomd -addext subjectAltName=IP:127.0.0.1],
           "-keyout", path("key.pem"), "-out", path("cert.pem"), err: File::NULL, exception: true)
    nginx = Nginx.new(path, port, <<~CONFIG, listen: "ssl")
      ssl_certificate #{path("cert.pem")};
      ssl_certificate_key #{path("key.pem")};
      client_max_body_size 0;
      location / { proxy_pass #{bloomd("--dir", path("data")).url}; proxy_buffering off; proxy_request_buffering off; }
    CONFIG
    cleanups << -> { nginx.stop }
  end

  it "works with a certificate that it trusts" do
    filter = BloomFilter.connect("https://127.0.0.1:#{port}", name: "a", capacity: 1_000_000, ca_file: path("cert.pem"))
    filter.add_many(1..200_000).add("one").save(path("saved")).merge(BloomFilter.load(path("saved")))
    expect([filter.query("one"), filter.add?("two"), in_child { filter.query(7) }, filter.query("three")])
      .to eq([true, filter, true, false])
  end

  it "refuses one that it does not trust, or that is for another name" do
    expect { BloomFilter.connect("https://127.0.0.1:#{port}").query("a") }
      .to raise_error(BloomFilter::Unavailable, /certificate verify failed/)
    expect { BloomFilter.connect("https://localhost:#{port}", ca_file: path("cert.pem")).query("a") }
      .to raise_error(BloomFilter::Unavailable, /does not match/)
  end
end
