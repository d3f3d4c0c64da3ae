# GitHub's own description of its REST API, which everything the fake GitHub says must match.
export MIRRORBOT_OPENAPI="$TOOLS/github-openapi/api.github.com.json"
if [ ! -s "$MIRRORBOT_OPENAPI" ]; then
  command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends npm
  (
    mkdir -p "$TOOLS/github-openapi" && cd "$TOOLS/github-openapi"
    packed=$(npm pack --silent @octokit/openapi@24.0.0)
    tar -xzOf "$packed" package/generated/api.github.com.json >unpacking
    mv unpacking "$MIRRORBOT_OPENAPI"
    rm "$packed"
  )
fi
