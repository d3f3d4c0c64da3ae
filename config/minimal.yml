# yaml-language-server: $schema=mirrorbot.schema.json
# One fork and two digests. Copy this to mirrorbot.yml, or run `mirrorbot init`.
mirrors:
  - fork: acme/tensorflow
    upstream: tensorflow/tensorflow   # optional for a forge's own forks
    branch: master                    # optional: the default branch otherwise
    method: merge                     # optional: land the pull request once its checks pass

digests:
  - markdown: digest.md               # relative to this file
  - slack_webhook: ${SLACK_WEBHOOK_URL}
