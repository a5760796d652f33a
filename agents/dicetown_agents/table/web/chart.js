// The policy's value of each seat's position, over the game's decisions.

const CHART = { width: 380, height: 186, left: 38, right: 8, top: 8, bottom: 26 };

/** `seats` get a line each. `goTo` is called with the number of the decision that was clicked. */
function valueChart(decisions, seats, now, goTo) {
  const { width, height, left, right, top, bottom } = CHART;
  const current = decisions[now];
  const reach = decisions.reduce((most, { value }) => Math.max(most, Math.abs(value)), 0.1);
  const limit = Math.ceil(reach * 10) / 10;
  const x = (number) => left + (number / decisions.length) * (width - left - right);
  const y = (value) => top + ((limit - value) / (2 * limit)) * (height - top - bottom);

  const grid = [limit, 0, -limit].map((value) => [
    svg("line", { class: "grid", x1: left, x2: width - right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 5, y: y(value) + 3, "text-anchor": "end" }, value.toFixed(1)),
  ]);
  const roundOf = (number) => decisions[number]?.truth.board.round;
  const starts = [...decisions.keys()].filter((number) => roundOf(number) !== roundOf(number - 1));
  const rounds = starts
    .filter((_, index) => index % Math.ceil(starts.length / 12) === 0)
    .map((number) => svg("text", { x: x(number), y: height - 5 }, roundOf(number)));
  const lines = seats.map((seat) => {
    const points = decisions.flatMap((one, number) =>
      one.seat === seat ? [x(number), y(one.value)] : [],
    );
    const emphasis = current && current.seat !== seat ? "faint" : "";
    return svg("polyline", { class: `seat-${seat} ${emphasis}`, points: points.join(" ") });
  });

  function onclick({ clientX, clientY, currentTarget }) {
    const point = new DOMPoint(clientX, clientY).matrixTransform(
      currentTarget.getScreenCTM().inverse(),
    );
    goTo(Math.round(((point.x - left) / (width - left - right)) * decisions.length));
  }

  return svg(
    "svg",
    {
      id: "chart",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "Value over time",
      onclick,
    },
    grid,
    svg("text", { x: 0, y: height - 5 }, "round"),
    rounds,
    svg("line", { class: "cursor", x1: x(now), x2: x(now), y1: top, y2: height - bottom }),
    lines,
    current &&
      svg("circle", { class: `seat-${current.seat}`, cx: x(now), cy: y(current.value), r: 4 }),
  );
}
