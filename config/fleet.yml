# yaml-language-server: $schema=mirrorbot.schema.json
# A GitHub App that looks after every fork of an organisation, and a copy on Gitea.
app:
  id: ${MIRRORBOT_APP_ID}
  private_key: ${MIRRORBOT_APP_KEY}
  webhook_secret: ${MIRRORBOT_WEBHOOK_SECRET}
  allowed_hosts: [chromium.googlesource.com]   # a fork's own config may name these as upstream

defaults:                             # each mirror starts from these
  method: auto
  labels: [upstream-sync]
  schedule: 2h
  stale_after: 7d

mirrors:
  - fork: acme/*
    exclude: [acme/website, acme/archive-*]

  - fork: https://git.example.com/platform/abseil.git
    upstream: abseil/abseil-cpp
    method: merge
    schedule: "30 6 * * mon-fri"
    timezone: America/New_York

hosts:
  - url: https://git.example.com
    kind: gitea
    token: ${GITEA_TOKEN}

digests:
  - slack_channel: "#compilers"       # without the quotes, # starts a comment
    slack_token: ${SLACK_BOT_TOKEN}
    mirrors: [acme/tensorflow, acme/jax]
    areas: [XLA]
  - markdown_folder: digests
    schedule: "@weekly"
  - webhook: ${DIGEST_WEBHOOK_URL}
    webhook_secret: ${DIGEST_WEBHOOK_SECRET}
    after_sync: yes

web:
  port: ${PORT:-8080}                 # 8080 unless PORT is set
  token: ${MIRRORBOT_WEB_TOKEN}       # with webhooks, the status page needs one

retention:
  runs: 30d
