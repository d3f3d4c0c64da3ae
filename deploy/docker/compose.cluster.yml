# docker compose -f deploy/docker/compose.cluster.yml up -d --build --scale worker=3
#
# The folder MIRRORBOT_CONFIG (default /etc/mirrorbot) holds mirrorbot.env and mirrorbot.yml,
# which must set web.token, `database_url: ${DATABASE_URL}` and `broker_url: ${BROKER_URL}`.
# POSTGRES_PASSWORD and REDIS_PASSWORD come from your shell or a .env file beside this one. They go
# into URLs, so make them with `openssl rand -hex 24`. Markdown digests belong in /srv/mirrorbot.
#
# To keep a single process's state, before the first `up`, with OLD a copy of its MIRRORBOT_HOME
# that user 10001 can write to:
#   docker compose -f deploy/docker/compose.cluster.yml run --rm --build -v OLD:/old serve \
#     state copy --from /old/mirrorbot.db
name: mirrorbot-cluster

x-hardened: &hardened
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

x-mirrorbot: &mirrorbot
  <<: *hardened
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
    args: {EXTRAS: "[cluster]"}
  pull_policy: build
  env_file: ${MIRRORBOT_CONFIG:-/etc/mirrorbot}/mirrorbot.env
  environment:
    DATABASE_URL: postgresql://mirrorbot:${POSTGRES_PASSWORD:?}@postgres/mirrorbot
    BROKER_URL: redis://:${REDIS_PASSWORD:?}@redis/0
    MIRRORBOT_JSON_LOGS: "true"
  volumes:
    - ${MIRRORBOT_CONFIG:-/etc/mirrorbot}:/etc/mirrorbot:ro
    # Unnamed, so that each container has git caches of its own.
    - /var/lib/mirrorbot
    - shared:/srv/mirrorbot
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  serve:
    <<: *mirrorbot
    command: [serve, --host, 0.0.0.0, --port, "8080"]
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *mirrorbot
    command: [worker]
    deploy: {replicas: 2}
    # Time for running syncs to finish.
    stop_grace_period: 5m
    security_opt:
      - no-new-privileges:true
      # bubblewrap needs these, for `verify` and for resolvers that `run` (docs/security.md):
      # - seccomp=unconfined
      # - apparmor=unconfined
      # - systempaths=unconfined

  postgres:
    <<: *hardened
    image: postgres:15
    environment:
      POSTGRES_USER: mirrorbot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - state:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mirrorbot]
      interval: 5s
      start_period: 1m

  redis:
    <<: *hardened
    image: redis:7
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    # Settings come on standard input, which keeps the password out of the arguments.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        appendonly yes
        requirepass $$REDISCLI_AUTH
        END
    volumes:
      - jobs:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  state:
  jobs:
  shared:
