"""`llm:MODEL@URL`, against a mock server with faults."""

import json
import pickle
import threading
import traceback
from pathlib import Path

import pytest

from dicetown_agents import AgentError, evaluate, load_agent
from dicetown_agents.text import ChatModel, Reply, TextAgent, Transcript
from dicetown_agents.text.client import ServerError
from dicetown_env import Rules
from dicetown_train.cli import main
from mock_llm import MockServer, any_move, completion

KEY = "sk-made-up-for-this-test"
SMALL = ["--players", "2", "--nuggets", "4", "--deeds", "1", "1", "0", "0", "0"]
TINY = Rules(players=2, nuggets=4, deeds=(1, 1, 0, 0, 0))
HELLO = [{"role": "user", "content": "Hello\nLegal moves:\npass"}]
SAMPLE = Path(__file__).parents[1] / "data/transcript-1.jsonl"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def run(capsys, *arguments, status=0):
    assert main(list(arguments)) == status
    return capsys.readouterr()


def test_eval_reports_its_costs_saves_no_key_and_resumes(capsys, tmp_path):
    def answer(body, number):
        if dead and number > 12:
            return 500, {"error": {"message": f"no such key: {KEY}"}}
        return completion("Hmm") if len(body["messages"][1]["content"]) % 5 == 0 else None

    with MockServer(answer) as server:
        command = ["eval", server.name, *SMALL, "--games", "6", "--llm-set", "max_tokens=50"]
        dead = True
        stopped = run(capsys, *command, "--concurrency", "1", "--save-games", "failed", status=1)
        assert f"the server at {server.url} answered with status 500" in stopped.err
        (transcript,) = tmp_path.glob("transcript-*.jsonl")
        assert (
            f"12 new replies and 0 reused; to reuse them, give --transcript {transcript.name}"
            in (stopped.err)
        )
        dead, command = False, [*command, "--transcript", transcript.name, "--workers", "2"]
        command += ["--review-games", "0"]
        resumed = run(capsys, *command, "--json", "--report", "r.html", "--save-games", "games")
        usage = json.loads(resumed.out)["usage"][server.name]
        calls = usage["decisions"] + usage["retries"]
        assert len(server.requests) == calls + 5  # The client tried the failed one five times.
        assert (usage["prompt_tokens"], usage["reply_tokens"]) == (100 * calls, 7 * calls)
        shown = run(capsys, *command)
        assert len(server.requests) == calls + 5
    for text in (shown.out, (tmp_path / "r.html").read_text("utf-8")):
        assert "Fallbacks" in text
        assert f"{usage['fallback_rate']:.1%}" in text
    assert usage["fallbacks"] > 0
    assert server.keys == {f"Bearer {KEY}"}
    assert {request["max_tokens"] for request in server.requests} == {50}
    files = [path.read_text("utf-8") for path in tmp_path.rglob("*.*")]
    assert not any(KEY in text for text in (*files, *stopped, *resumed, *shown))


def test_the_same_command_resumes_a_stopped_run_but_not_a_finished_one(capsys, tmp_path):
    with MockServer(lambda _, number: (400, {}) if number == 3 else None) as server:
        command = ["eval", server.name, *SMALL, "--games", "1", "--json"]
        assert "run this command again" in run(capsys, *command, status=1).err
        run(capsys, *command, "--games", "0", status=1)  # A mistake loses no reply.
        resumed = run(capsys, *command, "--llm-timeout", "600")
        calls = json.loads(resumed.out)["usage"][server.name]["decisions"]
        assert len(server.requests) == calls + 1
        (transcript,) = tmp_path.iterdir()
        assert f"2 reused; to reuse them, give --transcript {transcript.name}\n" in resumed.err
        run(capsys, *command)
    assert len(server.requests) == 2 * calls + 1


def test_arena_suite_and_play_take_a_model(capsys, monkeypatch):
    with MockServer() as server:
        told = run(capsys, "arena", server.name, "greedy", *SMALL, "--games", "2").out
        assert "Fallbacks" in told
        suite = ["suite", server.name, "--tasks", "small-v0", "--games", "1", "--transcript", "t"]
        (card,) = json.loads(run(capsys, *suite, "--json").out)["scorecards"]
        assert card["usage"][server.name]["decisions"] == len(Path("t").read_text().splitlines())
        assert "Fallbacks" in run(capsys, *suite).out
        assert "fallbacks" in run(capsys, *suite, "--markdown").out
        monkeypatch.setattr("builtins.input", lambda _: "2")
        play = ["play", "--terminal", "--seed", "2", "--hint", "greedy", "--opponents", server.name]
        assert 'says "Trust me' in run(capsys, *play, "--nuggets", "4").out


def test_a_constrained_reply_follows_a_schema_of_the_legal_moves():
    def answer(body, _):
        keys = body["response_format"]["json_schema"]["schema"]["properties"]
        return completion(json.dumps({key: keys[key].get("enum", ["Hi"])[-1] for key in keys}))

    with MockServer(answer) as server:
        agent = TextAgent(ChatModel.named(server.name), constrained=True, on_bad_reply="stop")
        result = evaluate(agent, "random", 4, TINY)
    assert result.usage["TextAgent"].decisions == len(server.requests) > 10


@pytest.mark.parametrize("fault", [(429, {}), (503, b"Loading"), "hang up"])
def test_a_passing_fault_is_retried_by_the_client(fault):
    with MockServer(lambda _, number: fault if number == 1 else None) as server:
        assert ChatModel.named(server.name)(HELLO) == Reply(any_move(HELLO), 100, 7)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("bad", "fault"),
    [(completion(None), "was empty"), (completion("MOVE: keep none", "length"), "was cut off")],
)
def test_an_empty_or_cut_off_reply_gets_the_retry(bad, fault):
    with MockServer(lambda _, number: bad if number == 1 else None) as server:
        usage = evaluate(server.name, "greedy", 1, TINY).usage[server.name]
    assert (usage.retries, usage.fallbacks) == (1, 0)
    assert fault in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((401, {"error": {"message": f"Bad key {KEY}"}}), r"status 401 .*OPENAI_API_KEY.*\[key\]"),
        ((404, b"Not found"), "status 404 .*end in /v1"),
        ((429, {"error": "slow down"}), "status 429: slow down"),
        (b"<html>Welcome</html>", "did not answer with a chat completion"),
        ({"choices": []}, "did not answer with a chat completion"),
        ({"error": "overloaded"}, "did not answer with a chat completion"),
        ("hang up", "cannot be reached"),
        ("stall", "gave no reply within 0.05 s"),
    ],
)
def test_a_lasting_fault_stops_the_run_and_shows_no_key(fault, message):
    over = threading.Event()
    with MockServer(lambda *_: over.wait(60) and None if fault == "stall" else fault) as server:
        model = ChatModel.named(server.name, retries=0, timeout=0.05 if fault == "stall" else 60)
        with pytest.raises(AgentError, match=message) as caught:
            evaluate(TextAgent(model), "greedy", 1, TINY)
        over.set()
    assert len(server.requests) <= 1
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_server_that_has_gone_is_an_error(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with MockServer() as server:
        model = ChatModel.named(server.name, retries=0)
    with pytest.raises(ServerError, match=f"the server at {server.url} cannot be reached"):
        model(HELLO)


def test_an_agent_holds_no_key():
    with MockServer() as server:
        agent = load_agent(f" LLM:org/name:8b@rev@{server.url}")
        evaluate(agent, "greedy", 1, TINY)
    assert server.requests[0]["model"] == "org/name:8b@rev"
    assert KEY.encode() not in pickle.dumps(agent)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("llm:mock", [], "there is no default"),
        ("llm:mock@127.0.0.1:{port}", [], "there is no default"),
        ("llm:@{url}", [], "there is no default"),
        ("llm:mock@http://", [], "is not a server's address"),
        (f"llm:mock@http://me:{KEY}@127.0.0.1:{{port}}/v1", [], "no password or query"),
        (f"llm:mock@{{url}}?key={KEY}", [], "no password or query"),
        ("llm:mock@{url}", ["--concurrency", "0"], "concurrency must be"),
        ("llm:mock@{url}", ["--llm-timeout", "nan"], "the timeout must be"),
        ("llm:mock@{url}", ["--llm-set", "cold"], "KEY=VALUE"),
        ("llm:mock@{url}", ["--llm-set", "stream=true"], "stream cannot be set"),
        ("llm:mock@{url}", ["--transcript", "."], "directory"),
        ("llm:mock@{url}", ["--transcript", "t", "--csv", "./t"], "a path of its own"),
    ],
)
def test_a_mistake_costs_no_call(capsys, monkeypatch, tmp_path, name, flags, message):
    with MockServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        name = name.format(url=server.url, port=server.server_port)
        error = run(capsys, "eval", name, *flags, status=1).err
    assert message in error
    assert (KEY in error, server.requests, list(tmp_path.iterdir())) == (False, [], [])


def test_nothing_trains_against_a_model_by_accident(capsys):
    with MockServer() as server:
        assert "too many games" in run(capsys, "exploit", server.name, "--out", "x", status=1).err
    assert server.requests == []


def test_a_transcript_of_format_1_is_still_read(tmp_path):
    (path := tmp_path / "old.jsonl").write_bytes(SAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    reply = Transcript(path).reply({"model": "mock", "messages": HELLO}, 7, pytest.fail)
    assert reply == Reply("MOVE: pass", 12, 3)
