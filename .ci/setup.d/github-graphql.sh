# GitHub's own GraphQL schema, which every query that the fake GitHub gets must match.
export MIRRORBOT_GRAPHQL="$TOOLS/github-graphql/schema.graphql"
if [ ! -s "$MIRRORBOT_GRAPHQL" ]; then
  command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends npm
  (
    mkdir -p "$TOOLS/github-graphql" && cd "$TOOLS/github-graphql"
    packed=$(npm pack --silent @octokit/graphql-schema@16.0.0)
    tar -xzOf "$packed" package/schema.graphql >unpacking
    mv unpacking "$MIRRORBOT_GRAPHQL"
    rm "$packed"
  )
fi
