# Redis and PostgreSQL for the cluster. The tests start their own, on loopback and free ports.
command -v redis-server >/dev/null && command -v pg_config >/dev/null &&
  [ -x "$(pg_config --bindir)/postgres" ] ||
  apt-get install -y -qq --no-install-recommends redis-server postgresql
