"""Makes a branch for an upstream release, out of the patches of an earlier one."""
