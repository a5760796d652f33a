// Playing: send a move, play out the scenes that come back, and then put the next decision.

const PACES = { slow: 1.8, normal: 1, fast: 0.35, instant: 0 };
const SCENE_MS = {
  roll: 0,
  turn_up: 250,
  pay: 350,
  keep: 500,
  play: 2000,
  drink: 2000,
  other: 850,
};

let state = null;
// A cookie, unlike other storage, outlasts a change of port.
const savedPace = Object.keys(PACES).find((name) =>
  document.cookie.includes(`dicetown_pace=${name}`),
);
let pace = savedPace ?? "normal";

function showTrouble(message) {
  fill(byId("trouble"), message).hidden = !message;
}

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  const post = body && {
    method: "POST",
    headers,
    body: JSON.stringify({ turn: state.turn, ...body }),
  };
  const response = await fetch(path, post).catch(() => {
    throw new Error("The table does not answer. Is “dicetown play” still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(`That did not work: ${answer.error}.`);
  showTrouble("");
  return answer;
}

function showPanel(mode, ...children) {
  const panel = fill(byId("panel"), children);
  panel.dataset.mode = mode;
  const heading = panel.querySelector("h2[tabindex]");
  heading?.focus({ preventScroll: true });
  if (heading) revealPanel();
}

function showOwnCards(board) {
  const { cards, cowboys, deeds } = board.players[board.seat];
  const held = [...cards, ...cowboys, ...deeds.map((value) => `deed_${value}`)];
  const items = [...new Set(held)].map((card) => cardWithEffect(card, held));
  const none = html("p.note", "None. Cards come from the Store, the Saloon and the Town Hall.");
  fill(byId("side"), html("h2", "Your cards"), items.length ? html("ul.cards", items) : none);
}

function showTable(board, activeSeat, story, firstFresh) {
  drawBoard(board, state.names, activeSeat);
  showOwnCards(board);
  tellStory(story, board.seat, firstFresh);
}

async function playOut(scenes, firstFresh) {
  let skipped = false;
  let wake = () => {};
  const skip = () => ((skipped = true), wake());
  const caption = html("p.caption");
  showPanel("watching", caption, button(".quiet", "S", { onclick: skip }, "Skip to my turn"));
  for (const [index, { line, board }] of scenes.entries()) {
    if (skipped || !PACES[pace]) return;
    showTable(board, line.seat, state.story.slice(0, firstFresh + index + 1), firstFresh);
    const card = DATA.cards[line.card];
    fill(
      caption,
      sentence(line.text, board.seat),
      card && html("small", `${card.title}: ${card.effect}`),
    );
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, PACES[pace] * (SCENE_MS[line.type] ?? SCENE_MS.other));
    });
  }
}

async function send(path, body) {
  showPanel("waiting");
  try {
    state = await ask(path, body);
  } catch (error) {
    state = await ask("state").catch(() => state);
    byId("story").replaceChildren();
    showState();
    showTrouble(error.message);
    return;
  }
  const firstFresh = state.story.length - state.scenes.length;
  if (path === "again") byId("story").replaceChildren();
  await playOut(state.scenes, firstFresh);
  showState(firstFresh);
}

function showDecision({ prompt, board }) {
  const controls = controlsFor(prompt, board.players[board.seat], send);
  const advice = html("p", { id: "advice", role: "status" });
  async function getHint() {
    try {
      const hint = await ask("hint", {});
      controls.suggest(hint);
      fill(advice, html("span.name", hint.adviser), " says: ", html("b", hint.label));
      revealPanel();
    } catch (error) {
      showTrouble(error.message);
    }
  }
  showPanel(
    prompt.type,
    html("h2", { tabindex: -1 }, sentence(`Decide ${prompt.question}`)),
    html("p.note", prompt.explanation),
    controls.element,
    html("footer", controls.footer, button(".quiet", "H", { onclick: getHint }, "Hint"), advice),
  );
}

function showEnding({ board, result, names }) {
  const verdict = board.winner === board.seat ? "You win!" : sentence(`Seat ${board.winner} wins`);
  showPanel("over", html("h2", { tabindex: -1 }, verdict), scoreTable(result, board, names));
  const link = (key, attributes, text) =>
    html(
      "a.button",
      { "aria-keyshortcuts": key, ...attributes },
      text,
      html("kbd", { "aria-hidden": "true" }, key),
    );
  fill(
    byId("side"),
    html("h2", "What next"),
    html(
      "div.actions",
      link("R", { href: "replay", target: "_blank" }, "Review the game"),
      link("D", { href: "record", download: true }, "Download the record"),
      button(".primary", "N", { onclick: once(() => send("again", {})) }, "New game"),
    ),
  );
}

function showState(firstFresh) {
  showTable(
    state.board,
    state.prompt ? state.board.seat : state.board.winner,
    state.story,
    firstFresh,
  );
  (state.prompt ? showDecision : showEnding)(state);
}

function setPace(chosen) {
  pace = chosen;
  document.cookie = `dicetown_pace=${pace}; max-age=31536000; samesite=strict`;
}

const paces = Object.keys(PACES).map((name) => [name, name]);
fill(byId("tools"), chooser("Pace", paces, pace, setPace), guideButton());
try {
  state = await ask("state");
  showState();
} catch (error) {
  showTrouble(error.message);
}
if (!savedPace) {
  setPace(pace); // Its presence also says that this browser has been shown the guide.
  byId("guide").showModal();
}
