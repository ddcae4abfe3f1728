shared:
  filters:
    visitors:
      capacity: 100_000

production:
  url: <%= ENV["BLOOMFILTER_URL"].presence.to_json %>
  single_host: true
