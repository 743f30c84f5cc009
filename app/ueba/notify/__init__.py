"""Takes alerts to Slack, PagerDuty and webhooks, through an outbox that keeps them until they arrive."""

from ueba.notify.finding import Finding
from ueba.notify.notifier import Notifier
from ueba.notify.outbox import Delivery, Outbox
from ueba.notify.services import PagerDuty, Slack, Webhook

__all__ = ["Delivery", "Finding", "Notifier", "Outbox", "PagerDuty", "Slack", "Webhook"]
