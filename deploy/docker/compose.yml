# docker compose -f deploy/docker/compose.yml up -d --build
#
# The folder MIRRORBOT_CONFIG (default /etc/mirrorbot) holds mirrorbot.yml, which must set
# web.token, and mirrorbot.env, with the variables that it names. User 10001 must be able to read
# mirrorbot.yml and any key file. The port is published on the host's loopback only.
#
# To read the config again:
#   docker compose -f deploy/docker/compose.yml exec mirrorbot sh -c 'kill -HUP 1'
name: mirrorbot

services:
  mirrorbot:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    pull_policy: build
    command: [serve, --host, 0.0.0.0, --port, "8080", --json-logs]
    env_file: ${MIRRORBOT_CONFIG:-/etc/mirrorbot}/mirrorbot.env
    volumes:
      # The folder, since a mounted file does not follow an editor's save.
      - ${MIRRORBOT_CONFIG:-/etc/mirrorbot}:/etc/mirrorbot:ro
      - home:/var/lib/mirrorbot
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from http.client import HTTPConnection as C; c = C("127.0.0.1", 8080); c.request("GET", "/healthz"); exit(c.getresponse().status != 200)
      interval: 1m
      timeout: 10s
      start_period: 30s
    restart: unless-stopped
    # Time for running syncs to finish.
    stop_grace_period: 5m
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # bubblewrap needs these, for `verify` and for resolvers that `run` (docs/security.md):
      # - seccomp=unconfined
      # - apparmor=unconfined
      # - systempaths=unconfined

volumes:
  home:
