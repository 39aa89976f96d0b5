# Needs two secrets in .env, and a key for each project: see docs/reference/operations.md.

x-fwdsearch: &fwdsearch
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  environment:
    FS_DATABASE_URL: postgresql://fwdsearch:${POSTGRES_PASSWORD:?see docs/reference/operations.md}@postgres:5432/fwdsearch
    FS_BROKER_URL: redis://:${REDIS_PASSWORD:?see docs/reference/operations.md}@redis:6379/0
    # These take their values from .env, where it has them.
    FS_LOG_LEVEL:
    FS_DATABASE_TIMEOUT_SECONDS:
    FS_LEASE_SECONDS:
    FS_MAX_ATTEMPTS:
    FS_FAN_OUT_SECONDS:
    FS_WEBHOOK_RETRY_SECONDS:
    FS_WEBHOOK_CA_FILE:
    FS_MAX_BODY_BYTES:
    FS_MAX_UNPACKED_BYTES:
    FS_MAX_ROWS:
    FS_MAX_COLUMNS:
    FS_MAX_JSON_DEPTH:
    FS_MAX_NETWORK_WEIGHTS:
    FS_MAX_ESTIMATED_SECONDS:
    FS_MAX_ESTIMATED_BYTES:
    FS_MAX_JOB_SECONDS:
    FS_MAX_QUEUED:
  networks: [private]

services:
  api:
    <<: *fwdsearch
    command: [fwdsearch, serve, --host, 0.0.0.0, --port, "8000"]
    restart: unless-stopped
    ports: ["${API_ADDRESS:-127.0.0.1}:${API_PORT:-8000}:8000"]
    networks: [private, public]
    depends_on: &migrated
      migrate: {condition: service_completed_successfully}
      redis: {condition: service_healthy}
    healthcheck:
      # http.client, unlike urllib, ignores the proxy that Docker can put in the environment.
      test:
        - CMD
        - python
        - -c
        - "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); assert c.getresponse().status == 200"
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *fwdsearch
    command: [fwdsearch, worker, --heartbeat-file, /tmp/worker-alive]
    restart: unless-stopped
    depends_on: *migrated
    healthcheck:
      test: [CMD, python, -c, "import os, time; assert time.time() - os.path.getmtime('/tmp/worker-alive') < 30"]
      interval: 15s
      timeout: 10s
      start_period: 5m

  migrate:
    <<: *fwdsearch
    command: [fwdsearch, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: fwdsearch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/reference/operations.md}
    # Postgres's own error lines can quote a row.
    command: [postgres, -c, log_error_verbosity=terse, -c, max_connections=200]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [private]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fwdsearch]
      interval: 5s
      start_period: 30s

  # It holds nothing that the database cannot replace, so it keeps nothing on disk.
  # Valkey is Redis under the BSD licence, which Redis itself left at 7.4.
  redis:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/reference/operations.md}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/reference/operations.md}
    networks: [private]
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s

networks:
  private: {internal: true}
  public:

volumes:
  postgres:
