"""The parameters of a chat completion, less those that this server has turned down."""

from typing import Any

from stancekit.llm.chat import Request

# Reasoning models count their hidden thoughts against the limit.
_ROOM_TO_THINK = 4_096
_OPTIONAL = ("max_tokens", "temperature", "logprobs", "response_format")


def _one_of(choices: tuple[str, ...]) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "string", "enum": list(choices)}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": schema},
    }


class Parameters:
    def __init__(self) -> None:
        self._refused: set[str] = set()
        #: Whether a reply has been cut off in the middle of its thoughts.
        self.thinks = False
        #: Whether the model's chat template takes a system message.
        self.has_system_role = True

    def of(self, request: Request, again: bool) -> dict[str, Any]:
        """After an unusable reply, `again` gives more room and constrains the output."""
        sent: dict[str, Any] = {
            "temperature": 0,
            "max_tokens": request.max_tokens * (16 if again else 1) + _ROOM_TO_THINK * self.thinks,
        }
        if request.choices and (again or "logprobs" in self._refused):
            sent["response_format"] = _one_of(request.choices)
        elif request.choices:
            sent["logprobs"] = True
        sent = {name: value for name, value in sent.items() if name not in self._refused}
        if "max_tokens" not in sent:
            sent["max_completion_tokens"] = request.max_tokens + _ROOM_TO_THINK
        # Twenty is the most that every server allows.
        return sent | ({"top_logprobs": 20} if "logprobs" in sent else {})

    def give_up(self, sent: dict[str, Any], complaint: str) -> bool:
        """Stop sending what a refusal names. False if it names nothing that can be left out."""
        said = complaint.replace("json_schema", "response_format")
        named = {name for name in _OPTIONAL if name in sent and name in said}
        self._refused |= named
        return bool(named)
