"""What a worker does every few seconds, between Celery's own events."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.worker import state

from mirrorbot.service.cluster import machines, routing
from mirrorbot.service.cluster.broker import COMMON_QUEUE, TAKEN_MESSAGES, Broker, BrokerError
from mirrorbot.service.cluster.machines import Machine


def heartbeat_step(broker: Broker, machine: Callable[[], Machine]) -> type[bootsteps.Step]:
    class Heartbeat(bootsteps.StartStopStep):
        """Runs the worker's heartbeat. Celery stops and starts it with each connection."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        timer: Any = None

        def start(self, parent: Any) -> None:
            if self.timer:
                self.timer.cancel()
            _beat(parent, broker, machine)
            # Left running on `stop`, for the jobs that finish during a shutdown.
            self.timer = parent.timer.call_repeatedly(broker.beat, _beat, (parent, broker, machine))

    return Heartbeat


def _beat(consumer: Any, broker: Broker, machine: Callable[[], Machine]) -> None:
    # Celery notices and reports a lost connection by itself.
    with suppress(BrokerError), broker.redis() as redis:
        # A message that is not touched for a while is taken to be a dead worker's.
        if held := [request.message.delivery_tag for request in list(state.requests.values())]:
            redis.zadd(TAKEN_MESSAGES, dict.fromkeys(held, time.time()), xx=True)
        if state.should_stop is None and consumer.task_consumer:
            machines.announce(broker, machine())
            qos = consumer.task_consumer.channel.qos
            _free_lost_slots(qos, held)
            qos.restore_visible(num=None, start=None, interval=1)
            _listen_to(consumer, _queues_for(machine(), broker))


def _free_lost_slots(qos: Any, held: list[str]) -> None:
    """Free the prefetch slots of messages that the worker no longer holds.

    A message that was answered while Redis was away keeps its prefetch slot for ever.

    With every slot lost a worker takes no job, and so never notices the outage. The message itself
    is delivered again, like a dead worker's.
    """
    qos._dirty.update(qos._delivered.keys() - held)


def _queues_for(machine: Machine, broker: Broker) -> set[str]:
    crowded = {name for name, size in routing.backlogs(broker).items() if size >= routing.CROWDED}
    living = [each.id for each in machines.living(broker)]
    return {COMMON_QUEUE, *routing.share_of(machine.id, living), *crowded}


def _listen_to(consumer: Any, wanted: set[str]) -> None:
    current = {queue.name for queue in consumer.task_consumer.queues}
    for name in wanted - current:
        consumer.add_task_queue(name)
    for name in current - wanted:
        consumer.cancel_task_queue(name)
