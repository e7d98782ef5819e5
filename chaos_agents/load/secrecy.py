"""Headers whose values the campaign does not hold, and the credentials that only the load gets to see."""

import os
from collections.abc import Callable, Iterable

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.value_source import ValueSource
from chaos_agents.checks.state_sources import Store
from chaos_agents.control.learned import Learned
from chaos_agents.grading.grades import Matter
from chaos_agents.load.conversation import Conversation
from chaos_agents.load.messages import one_line
from chaos_agents.spec.sources import HeaderSource

_MOST_SECRETS = 5000


def headers_from(sources: Iterable[HeaderSource]) -> dict[str, str]:
    return {source.name.title(): source.prefix + _value(source) for source in sources}


def _value(source: ValueSource) -> str:
    # A Secret that was made from a file ends in a line break.
    return one_line(os.environ[source.variable])


class LoadSecrets:
    """The load grades replies as they came. It tells the engine what to mask in them."""

    def __init__(self) -> None:
        self._news: list[str] = []
        self._scrubber = Scrubber(most=_MOST_SECRETS, on_learn=self._news.append)

    def learn_sources(self, sources: Iterable[HeaderSource]) -> None:
        self._scrubber.learn(("secret", _value(source)) for source in sources)

    def learn_login(self, store: Store) -> None:
        if store.url_from:
            self._scrubber.learn_variable("", _value(store.url_from), is_from_secret=True)
        if store.password_from:
            self._scrubber.learn([("password", _value(store.password_from))])

    def learn_cookies(self, header: str) -> None:
        self._scrubber.learn([("cookie", header)])

    def learn_requests(self, conversation: Conversation) -> None:
        self._scrubber.learn_data(conversation.saved)
        for request in conversation.requests:
            self._scrubber.learn(request.headers.items())
            self._scrubber.learn_text(f"{request.path} {request.body}")

    def tell(self, emit: Callable[[Learned], None]) -> None:
        """Call it before an event that may hold what was learned."""
        while self._news:
            emit(Learned(self._news.pop()))

    def for_the_judge(self, matter: Matter) -> Matter:
        """The judge model may be a third party's."""
        scrub = self._scrubber.scrub
        return matter._replace(
            question=scrub(matter.question), answer=scrub(matter.answer), criterion=scrub(matter.criterion)
        )
