"""One decision, from its prompt to a move: its replies, one retry, and what they cost."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from dicetown_agents.text import prompts
from dicetown_agents.text.options import is_bidding, left_to_offer, listed_moves, parse_move
from dicetown_env import InputError
from dicetown_env.events import MAX_LETTERS, TALKING
from dicetown_env.render.narration import Event
from dicetown_env.render.reading import View

# Markdown may come before a marker and around it: `- **MOVE:** pass`, `1. MOVE: pass`.
_MARKED = re.compile(r"[\s*_`#>+-]*+(?:\d++[.)][\s*_`]*+)?(move|say)[\s*_`]*+:(.*)", re.IGNORECASE)
_MARKDOWN = " \t*_`"
_QUOTES = '"\u201c\u201d'
_IN_QUOTES = re.compile(f"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]")
_FENCE = re.compile(r"\s*(?:```|~~~)[^`]*")
_JSON_OBJECT = re.compile(r'\{(?:"(?:\\.|[^"\\])*+"|[^{}"])*+\}')
# How models set their reasoning apart, where the server leaves it in the text.
_THOUGHT = r"(?:\w++:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis)"
_REASONING = re.compile(
    rf"(?P<opens>[<◁]{_THOUGHT}[>▷]|\[think\]|<\|(?:start_thinking|begin_of_thought)\|>"
    rf"|<\|channel\|?>{_THOUGHT})"
    rf"|[<◁]/{_THOUGHT}[>▷]|\[/think\]|<\|(?:end_thinking|end_of_thought)\|>"
    r"|<\|channel\|>final|<channel\|>|assistantfinal|<answer>|<response>"
    r"|^here is my response:|\[begin final response\]",
    re.IGNORECASE | re.MULTILINE,
)
_FENCED_REASONING = re.compile(rf"^```{_THOUGHT}\b.*?(?:^```|\Z)", re.I | re.M | re.S)
_SPECIAL_TOKEN = re.compile(
    r"<\|\w+\|>|</answer>|</response>|\[end final response\]", re.IGNORECASE
)
_COUNTS = ("decisions", "retries", "fallbacks", "prompt_tokens", "reply_tokens")
Key = TypeVar("Key")


class Reply(NamedTuple):
    """What a reply function returns in place of bare text, to count tokens or mark a cut-off."""

    text: str
    prompt_tokens: int = 0  # 0 if they were not counted.
    reply_tokens: int = 0
    cut_off: bool = False


class Move(NamedTuple):
    actions: list[str]  # Several only in a bid.
    said: str = ""


@dataclass(frozen=True)
class Usage:
    """What a language model was asked, and how well it answered: a result's `usage`, by agent."""

    decisions: int = 0  # A bid counts once.
    retries: int = 0  # Decisions whose first reply was bad.
    fallbacks: int = 0  # Those whose second was too.
    prompt_tokens: int | None = 0  # None if some call was not counted.
    reply_tokens: int | None = 0
    setup: Mapping[str, Any] = field(default_factory=dict)  # What its results depend on.

    def __add__(self, other: "Usage") -> "Usage":
        return self._plus(other, 1)

    def __sub__(self, other: "Usage") -> "Usage":
        return self._plus(other, -1)

    def _plus(self, other: "Usage", sign: int) -> "Usage":
        pairs = ((getattr(self, name), getattr(other, name)) for name in _COUNTS)
        counts: list[Any] = [None if None in (a, b) else a + sign * b for a, b in pairs]
        return replace(Usage(*counts), setup=self.setup or other.setup)

    def to_dict(self) -> dict[str, Any]:
        """The setup and the counts, with retries and fallbacks also as shares of the decisions."""
        return {
            **self.setup,
            **{name: getattr(self, name) for name in _COUNTS},
            "retry_rate": self.retries / (self.decisions or 1),
            "fallback_rate": self.fallbacks / (self.decisions or 1),
        }


def totals(parts: Iterable[tuple[Key, Usage]]) -> dict[Key, Usage]:
    found: dict[Key, Usage] = {}
    for key, usage in parts:
        found[key] = found.get(key, Usage()) + usage
    return found


class Question:
    """One decision in words. Send `messages`, and give the reply to `answer`, until a move comes.

    Args:
        view: The deciding seat's `Game.view`.
        events: That seat's `Game.events`.
        luck: Any whole number, which picks the move after two bad replies. No prompt holds it.
        in_json: Ask for a JSON object that follows `schema`, in place of a `MOVE:` line.
    """

    def __init__(
        self, view: View, events: Sequence[Event], luck: int, in_json: bool = False
    ) -> None:
        self.messages = prompts.messages(view, events, in_json)
        self.schema = _schema(view) if in_json else None
        self.faults: list[str] = []  # What was wrong with each reply so far.
        self.usage = Usage()
        self._view, self._luck, self._in_json = view, luck, in_json

    @property
    def text(self) -> str:
        """The messages as one text, for those who have no roles."""
        lead = {"assistant": "You replied:\n"}
        return "\n\n".join(lead.get(each["role"], "") + each["content"] for each in self.messages)

    def answer(self, reply: str | Reply) -> Move | None:
        """Read a reply, and return its move. After a first bad one, `messages` asks again."""
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        counted = reply.reply_tokens or (reply.prompt_tokens and not reply.text)
        tokens = reply.prompt_tokens or None, reply.reply_tokens if counted else None
        self.usage += Usage(int(not self.faults), 0, 0, *tokens)
        try:
            return self._read(reply)
        except InputError as error:
            self.faults.append(str(error))
        if len(self.faults) == 1:
            self.usage += Usage(retries=1)
            retry = prompts.correction(self._view, reply.text, self.faults[0], self._in_json)
            self.messages = [*self.messages, *retry]
            return None
        self.usage += Usage(fallbacks=1)
        moves = listed_moves(self._view)
        return Move(parse_move(moves[self._luck % len(moves)], self._view))

    def _read(self, reply: Reply) -> Move:
        if reply.cut_off:  # What is left of `keep K K K` may be legal.
            raise InputError("the reply was cut off, so be briefer")
        if not (text := _without_reasoning(reply.text)).strip():
            raise InputError("the reply was empty")
        if self._in_json:
            move, said = _json_fields(text, self._view)
        else:
            move, said = _marked_lines(text)
        talks = self._view["decision"]["type"] in TALKING
        return Move(parse_move(move, self._view), said if talks else "")


def _without_reasoning(text: str) -> str:
    """A chat template may have opened the reasoning, and the model may never close it."""
    text = _FENCED_REASONING.sub("", text)
    answer, start, reasoning = "", 0, False
    for mark in _REASONING.finditer(text):
        if not reasoning:
            answer = f"{answer}{text[start : mark.start()]}\n" if mark["opens"] else ""
        start, reasoning = mark.end(), bool(mark["opens"])
    return _SPECIAL_TOKEN.sub("", answer if reasoning else answer + text[start:])


def _marked_lines(text: str) -> tuple[str, str]:
    """What follows the last `MOVE:` that starts a line, and the `SAY:` that goes with it."""
    moves, talk, fenced, drafted = list[str](), list[str](), False, False
    adjoining = 0  # The lines of talk since the last other line.
    for line in filter(str.strip, text.splitlines()):
        marked = _MARKED.match(line)
        if marked and marked[1].lower() == "say":
            talk.append(marked[2])
            adjoining += 1
            continue
        if marked:
            if drafted:  # Talk that stands apart from this move belonged to the draft.
                del talk[: len(talk) - adjoining]
            moves.append(marked[2])
            drafted = True
        elif _FENCE.fullmatch(line):
            drafted, fenced = drafted or fenced, not fenced
        adjoining = 0
    if not moves:
        raise InputError("no line of the reply starts with the marker `MOVE`, then a colon")
    move = re.sub(r"[*`\\]", "", moves[-1]).strip(_MARKDOWN + _QUOTES + "'.![]<>")
    said = talk[-1].strip(_MARKDOWN) if talk else ""
    if quotation := _IN_QUOTES.fullmatch(said):
        said = quotation[1].strip(_MARKDOWN)
    return move, _one_line(said)


def _one_line(said: str) -> str:
    letters = (letter if letter.isprintable() else " " for letter in said)
    return " ".join("".join(letters).split())[:MAX_LETTERS].rstrip()


def _schema(view: View) -> dict[str, Any]:
    """A JSON schema that allows every legal move, any bid included, and no other."""
    decision = view["decision"]
    keys: dict[str, Any] = {"move": {"type": "string", "enum": decision["legal"]}}
    if is_bidding(view):
        left = left_to_offer(view).items()
        keys = {item: {"type": "integer", "enum": list(range(count + 1))} for item, count in left}
    if decision["type"] in TALKING:
        keys["say"] = {"type": "string", "maxLength": MAX_LETTERS}
    return {
        "type": "object",
        "properties": keys,
        "required": [*keys],
        "additionalProperties": False,
    }


def _json_fields(text: str, view: View) -> tuple[str, str]:
    """As `_marked_lines`, from a reply to `_schema`. Prose or a fence may surround it."""
    try:
        fields = json.loads(_JSON_OBJECT.findall(text)[-1])
    except (ValueError, IndexError, RecursionError):
        raise InputError("the reply is not a JSON object") from None
    said = fields.pop("say", "")
    move = fields.get("move")
    if is_bidding(view) and move is None:
        move = ", ".join(f"{item} x{count}" for item, count in fields.items())
    if not (isinstance(move, str) and isinstance(said, str)):
        raise InputError("the reply does not have the keys that were asked for")
    return move, _one_line(said)
