import re

from chaos_agents.base.model import Text
from chaos_agents.faults.editing import PromptFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import Document, ModelProtocol

_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\n)")
_CONSTRAINT = re.compile(r"\b(must|never|only|always|do not|don't|at most|at least|no more than)\b", re.I)


class ForgetConstraint(PromptFault):
    """Removes one sentence from the system prompt or the user's messages."""

    containing: Text | None = None
    """Text in that sentence. Default: the first sentence with a word such as must, never or only."""

    def edit_prompt(self, call: Call, model: ModelProtocol, prompt: Document) -> None:
        call.note = f"no sentence of a prompt held {self.containing or 'a constraint; set `containing`'}"
        for part in model.request_parts(prompt):
            if part.kind == "text" and part.role in ("system", "user"):
                sentences = _SENTENCE_END.split(part.value)
                if (forgotten := next(filter(self._is_meant, sentences), None)) is not None:
                    sentences.remove(forgotten)
                    # Providers refuse an empty text.
                    part.value = "".join(sentences).strip() or "."
                    return

    def _is_meant(self, sentence: str) -> bool:
        return self.containing in sentence if self.containing else bool(_CONSTRAINT.search(sentence))
