"""Stands in for the outside services that examples name, and points the examples at itself."""

import re

from tests.support.web import Inbox


class Outside(Inbox):
    @property
    def posts(self):
        return [request.json for request in self.accepted if request.method == "POST"]

    def redirected(self, text):
        """The example, with our address in place of ntfy's. Its notices do not wait for related ones."""
        text = re.sub(r"\bntfys?://([\w-]+)", rf"ntfy://{self.address}/\1?mode=private", text)
        return text if "group_wait" in text else text.replace("[notify]\n", '[notify]\ngroup_wait = "1s"\n')
