// Stepping through a record (see review.py). A seat's view stops at its own decisions only.

const { decisions, ends, stories } = DATA;
const END = decisions.length;
const SEATS = [...ends.at(-1).board.players.keys()];

let viewer = DATA.seat; // null for the spectator
let now = 0; // The number of a decision, or END.

const stops = () => [
  ...[...decisions.keys()].filter((n) => viewer === null || decisions[n].seat === viewer),
  END,
];
const sightAt = (n) =>
  n === END ? ends.at(viewer ?? -1) : decisions[n][viewer === null ? "truth" : "own"];
const disagrees = (n) => n < END && decisions[n].choice !== decisions[n].played;
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

function optionRow({ action, label, detail }, { played, choice, probabilities }) {
  const share = probabilities ? probabilities[action] : Number(action === choice);
  const bar = html("span.bar");
  bar.style.setProperty("--share", share);
  return html(
    `li${when(action === played, "played")}`,
    { title: detail },
    html("span.label", label, action === played && html("em", "played")),
    bar,
    html("span.share", probabilities ? percent(share) : action === choice && "its pick"),
  );
}

function opinion(decision) {
  const { seat, prompt, played, choice, probabilities } = decision;
  const weight = ({ action }) =>
    2 * (action === played) + (probabilities?.[action] ?? Number(action === choice));
  const options = prompt.options.toSorted((a, b) => weight(b) - weight(a));
  const agent = html("b.name", DATA.policy);
  return [
    html("h2", sentence(`Seat ${seat} decides ${prompt.question}`)),
    html(
      "p.note",
      probabilities
        ? ["How likely ", agent, " is to take each action"]
        : ["What ", agent, " would do"],
    ),
    html(
      `ul.odds.seat-${seat}`,
      options.map((option) => optionRow(option, decision)),
    ),
  ];
}

function ending(board) {
  if (!DATA.result) return html("h2", "The record stops here, before the end of the game");
  return [html("h2", sentence(`Seat ${board.winner} wins`)), scoreTable(DATA.result, board, [])];
}

function values() {
  if (decisions[0]?.value == null) {
    return [
      html("h2", "Value over time"),
      html("p.note", html("b.name", DATA.policy), " gives no values."),
    ];
  }
  const value = decisions[now]?.value;
  return [
    html(
      "h2",
      "Value over time",
      value !== undefined && html("span", { id: "value" }, value.toFixed(2)),
    ),
    valueChart(decisions, viewer === null ? SEATS : [viewer], now, goTo),
  ];
}

function goTo(number) {
  const all = stops();
  now = all.find((stop) => stop >= number) ?? END;
  const place = all.indexOf(now);
  const { board, told } = sightAt(now);
  drawBoard(board, [], decisions[now]?.seat ?? board.winner);
  tellStory(
    stories.at(viewer ?? -1).slice(0, told),
    null,
    place ? sightAt(all[place - 1]).told : 0,
  );
  fill(byId("panel"), now === END ? ending(board) : opinion(decisions[now]));
  fill(byId("side"), values());
  Object.assign(slider, { max: all.length - 1, value: place });
  fill(position, now === END ? "End" : `${place + 1} of ${all.length - 1}`);
  if (now === END) revealPanel();
}

function lookAs(chosen) {
  viewer = chosen === "" ? null : Number(chosen);
  byId("story").replaceChildren();
  goTo(now);
}

const back = () => goTo(stops().findLast((stop) => stop < now) ?? 0);
const nextDisagreement = () => goTo(stops().find((stop) => stop > now && disagrees(stop)) ?? END);
const slider = html("input", {
  type: "range",
  "aria-label": "Decision",
  oninput: () => goTo(stops()[slider.value]),
});
const position = html("output", { id: "position" });
const views = [["", "Spectator"], ...SEATS.map((seat) => [String(seat), `Seat ${seat}`])];

document.title = `${DATA.title} · Dice Town`;
fill(
  byId("tools"),
  html("span.name", DATA.title),
  chooser("View", views, String(viewer ?? ""), lookAs),
  guideButton(),
);
byId("desk").after(
  html(
    "nav",
    { id: "transport", "aria-label": "Steps" },
    button(".quiet", "Home", { onclick: () => goTo(0) }, "First"),
    button(".quiet", "ArrowLeft", { onclick: back }, "Back"),
    button(".primary", "ArrowRight", { onclick: () => goTo(now + 1) }, "Next"),
    button(".quiet", "End", { onclick: () => goTo(END) }, "Last"),
    slider,
    position,
    button(".quiet", "D", { onclick: nextDisagreement }, "Next disagreement"),
  ),
);
goTo(0);
