# The sandbox of `verify` and of resolvers' commands, and the npm that one recipe is tested with.
command -v bwrap >/dev/null || apt-get install -y -qq --no-install-recommends bubblewrap
command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends npm
