# yaml-language-server: $schema=mirrorbot.schema.json
# No fork at all: a weekly Slack digest of one project.
mirrors:
  - upstream: tensorflow/tensorflow

digests:
  - slack_webhook: ${SLACK_WEBHOOK_URL}
    schedule: "0 9 * * mon"           # for `mirrorbot serve`
    timezone: Europe/Berlin
