# DATABASE_URL overrules this.
development: &sqlite
  adapter: sqlite3
  database: db/signups.sqlite3
  timeout: 10000

test: *sqlite
production: *sqlite
