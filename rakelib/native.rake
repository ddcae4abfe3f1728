# frozen_string_literal: true

require "etc"
require "rubygems/package"

desc "Build a precompiled gem in pkg/, for this platform and this minor version of Ruby"
task native: :compile do
  spec = Gem::Specification.load("bloomfilter.gemspec").dup
  cpu, os, version = Gem::Platform.local.to_a
  # A Linux gem that names no libc would be installed on musl too.
  spec.platform = Gem::Platform.new([cpu, os, version || ("gnu" if os == "linux")])
  spec.required_ruby_version = "~> #{RUBY_VERSION[/\d+\.\d+/]}.0"
  glibc = Etc.confstr(Etc::CS_GNU_LIBC_VERSION) if Etc.const_defined?(:CS_GNU_LIBC_VERSION)
  spec.requirements = glibc ? ["#{glibc} or later"] : []
  spec.extensions = []
  spec.files = spec.files.grep_v(%r{\A(ext/|Cargo\.)}) +
               ["lib/bloomfilter/native.#{RbConfig::CONFIG.fetch("DLEXT")}", "lib/bloomfilter/bloomd"]
  mkdir_p "pkg", verbose: false
  Gem::Package.build(spec, false, false, File.join("pkg", spec.file_name))
end
