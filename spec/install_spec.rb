# frozen_string_literal: true

RSpec.describe "the built gem", :slow do
  let(:home) { { "GEM_HOME" => path("gems"), "RUBYLIB" => nil, "RUBYOPT" => nil, "CARGO_TARGET_DIR" => nil } }

  def gem(*arguments, env: {}, chdir: path)
    Open3.capture2e(home.merge(env), RbConfig.ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)",
                    *arguments, chdir:)
  end

  def install(**options) = gem("install", "--local", "--no-document", path("built.gem"), **options)

  before { gem("build", "bloomfilter.gemspec", "--output", path("built.gem"), chdir: Helpers::ROOT) }

  it "installs the extension and bloomd, and leaves no build files" do
    expect(install).to match([/1 gem installed/, be_success])
    daemon = bloomd("--capacity", 100, path("f"), command: [path("gems", "bin", "bloomd")], env: home, chdir: path)
    script = "p BloomFilter.new(capacity: 9).add(1).query(1), BloomFilter.connect(ARGV[0]).add(1).query(1)"
    expect(Open3.capture2e(home, RbConfig.ruby, "-rbloomfilter", "-e", script, daemon.url, chdir: path).first)
      .to eq("true\ntrue\n")
    expect([daemon.stop, Dir.glob("**/target", base: path)]).to match([be_success, []])
  end

  it "says what to install when cargo is missing" do
    expect(install(env: { "CARGO" => path("no-cargo") }).first).to include("cargo is missing. Install Rust")
  end

  it "says what to install when libclang is missing" do
    expect(install(env: { "LIBCLANG_PATH" => path }).first).to include("libclang is missing", "libclang-dev")
  end
end
