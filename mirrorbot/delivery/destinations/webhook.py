"""A service of the user's own, which gets the digest as signed JSON."""

import hmac
import json
from collections.abc import Mapping
from typing import Any

from mirrorbot.delivery.destinations.base import Destination
from mirrorbot.delivery.destinations.transport import SUCCESSES, failure, post_json
from mirrorbot.settings.secrets import reveal
from mirrorbot.store.records import Post


class Webhook(Destination):
    format = "json"

    def send(self, part: Mapping[str, Any], post: Post) -> None:
        body = json.dumps({"id": post.key, **part}).encode()
        headers = {"X-Mirrorbot-Delivery": post.key}
        if (secret := reveal(self.digest.webhook_secret)) is not None:
            signature = hmac.new(secret.encode(), body, "sha256")
            headers["X-Mirrorbot-Signature-256"] = f"sha256={signature.hexdigest()}"
        url = reveal(self.digest.webhook) or ""
        response = post_json("The webhook", url, body, headers, self.timeout)
        if response.status_code not in SUCCESSES:
            raise failure("The webhook", response)
