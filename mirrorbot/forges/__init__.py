"""The services that host forks, behind one small protocol."""
