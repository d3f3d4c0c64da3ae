# yaml-language-server: $schema=mirrorbot.schema.json
# A patched fork: upstream goes into a clean `main`, then `main` goes into `vendor`.
# Mirrors run from top to bottom.
mirrors:
  - fork: acme/jax
    upstream: jax-ml/jax
    branch: main
    tags: jax-v*
    pull_request: no                  # a clean copy needs no review

  - fork: acme/jax
    upstream: acme/jax
    branch: vendor
    upstream_branch: main
    method: merge
    keep: .github/workflows/**        # the fork's own CI stays
    labels: [upstream]
    conflict_label: needs-a-person
    reviewers: [acme/compiler-team]
    changelog:
      watch_words: [ROCm]             # highlight changes that mention it

  # Release branches are copied under a prefix of their own.
  - name: jax-releases
    fork: acme/jax
    upstream: jax-ml/jax
    branches: ["release/*:upstream/release/*"]

changelog:
  areas:
    GPU:
      paths: [jaxlib/gpu/**, jaxlib/rocm/**]
      tags: [ROCm, CUDA]
