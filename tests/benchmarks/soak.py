"""`make soak`: the cluster under faults, one process over 2,000 runs, and what a sync costs.

Name `cluster`, `single` or `costs` to run only that. The logs are kept if a requirement is missed.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.soak_cluster import FULL, Soak
from tests.benchmarks.soak_costs import measure_costs
from tests.benchmarks.soak_flat import ALLOWED, RUNS, growth, soak_one_process


def cluster(folder):
    with Soak(folder, FULL) as soak:
        findings = soak.run()
        forks, upstreams = len(soak.world.forks), len(soak.world.upstreams)
        outcomes = "SELECT result->>'outcome', count(*) FROM runs GROUP BY 1 ORDER BY 2 DESC"
        counts = soak.postgres.query(soak.cluster.database_url, outcomes)
    print(f"{forks} forks of {upstreams} upstreams, two workers")
    print("runs:", ", ".join(f"{count} {outcome}" for outcome, count in counts))
    for requirement, problems in findings.items():
        print(f"{requirement:28}{f'MISSED ({len(problems)})' if problems else 'ok'}")
        for problem in problems[:10]:
            print(f"    {problem}")
    return not any(findings.values())


def single(folder):
    rows = growth(soak_one_process(folder))
    print(f"{f'one process, {RUNS} runs':28}{'early':>8}{'late':>8}{'may grow':>10}")
    for name, (early, late, is_flat) in rows.items():
        print(
            f"{name:28}{early:8.1f}{late:8.1f}{ALLOWED[name]:10}  {'ok' if is_flat else 'MISSED'}"
        )
    return all(is_flat for *_, is_flat in rows.values())


def costs(folder):
    measure_costs(folder)
    return True


def main(names):
    parts = {"cluster": cluster, "single": single, "costs": costs}
    if not set(names) <= parts.keys():
        return __doc__
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    os.environ |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    folder = Path(tempfile.mkdtemp(prefix="mirrorbot-soak-"))
    print(f"Working in {folder}", file=sys.stderr)
    held = [parts[name](folder / name) for name in names or parts]
    if all(held):
        shutil.rmtree(folder)
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
