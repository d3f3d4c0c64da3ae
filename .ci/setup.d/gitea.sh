# A real Gitea for the forge contract suite. Its folder stays off PATH, since it brings its own git.
export MIRRORBOT_GITEA="$TOOLS/gitea/bin/gitea"
[ -x "$MIRRORBOT_GITEA" ] || micromamba create -q -y -p "$TOOLS/gitea" -c conda-forge gitea=1.25.5
