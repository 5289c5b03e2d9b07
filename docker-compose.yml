# Settings and secrets come from .env. See docs/deploying.md.
name: landfall

x-database: &database
  DATABASE_URL: postgres://landfall:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/landfall

# A variable with no value is passed on if it is set, and otherwise keeps Landfall's default.
x-settings: &settings
  <<: *database
  REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
  STELLAR_NETWORK: ${STELLAR_NETWORK:?set it in .env}
  QUEUE_PREFIX:
  POLL_INTERVAL_MS:
  CONFIRMATION_DEPTH:
  PROVIDER_REQUESTS_PER_HOUR:
  PROVIDER_BURST:
  BACKFILL_CONCURRENCY:
  WORKER_CONCURRENCY:
  WEBHOOK_ALLOW_CIDRS:
  WEBHOOK_RETRY_SCHEDULE:
  WEBHOOK_TIMEOUT:
  WEBHOOK_CONCURRENCY:
  WEBHOOK_PROBE_INTERVAL:
  WEBHOOK_DRAIN_RATE:
  WEBHOOK_ATTEMPT_RETENTION:
  INDEXER_LEDGER_GAP_WARNING:
  INDEXER_CURSOR_STALE_AGE_WARNING_MS:
  INDEXER_HEARTBEAT_STALE_THRESHOLD_MS:
  LOG_LEVEL:

# A provider's URL can hold a key, so it goes only where it is used.
x-providers: &providers
  STELLAR_HORIZON_URL:
  STELLAR_SOROBAN_RPC_URL:
  PROVIDER_HEADERS:
  HTTPS_PROXY:
  HTTP_PROXY:
  NO_PROXY:

x-secret-key: &secret-key
  SECRET_KEY: ${SECRET_KEY:?set it in .env}
  SECRET_KEY_PREVIOUS:
  WEBHOOK_PROXY_URL:

x-health-timing: &health-timing
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 60s

x-landfall: &landfall
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  mem_limit: 512m
  # Landfall gives itself 25 s.
  stop_grace_period: 30s
  restart: unless-stopped

x-service: &service
  <<: *landfall
  environment: *settings
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
  healthcheck:
    <<: *health-timing
    test:
      - CMD
      - node
      - -e
      - fetch('http://127.0.0.1:' + process.env.PORT + '/health/ready').then(({ ok }) => process.exit(+!ok))

services:
  postgres:
    image: postgres:17
    # Each Landfall process opens up to 11 connections, and the API up to 22.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: landfall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      <<: *health-timing
      # Over TCP, because the server that initialises the data listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, landfall]

  redis:
    image: redis:7
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: [redis:/data]
    restart: unless-stopped
    healthcheck:
      <<: *health-timing
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  migrate:
    <<: *landfall
    command: [migrate]
    environment: *database
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  poller:
    <<: *service
    command: [run, poller]
    environment:
      <<: [*settings, *providers]

  attributor:
    <<: *service
    command: [run, attributor]

  store-writer:
    <<: *service
    command: [run, store-writer]

  webhook-dispatch:
    <<: *service
    command: [run, webhook-dispatch]
    environment:
      <<: [*settings, *secret-key]

  verifier:
    <<: *service
    command: [run, verifier]
    environment:
      <<: [*settings, *providers]

  api:
    <<: *service
    command: [run, api]
    environment:
      <<: [*settings, *providers, *secret-key]
      API_TOKEN: ${API_TOKEN:?set it in .env}
    # To scale it, make API_PORT a range such as 8080-8083.
    ports: ["127.0.0.1:${API_PORT:-8080}:8080"]

  simulator:
    <<: *landfall
    profiles: [simulator]
    command: [simulate]
    volumes: [simulator:/app/.landfall]
    healthcheck:
      <<: *health-timing
      test:
        - CMD
        - node
        - -e
        - fetch('http://127.0.0.1:' + process.env.PORT).then(({ ok }) => process.exit(+!ok))

volumes:
  postgres:
  redis:
  simulator:
