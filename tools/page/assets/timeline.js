// A track's slices come as four numbers each: start and length in nanoseconds, depth and name.
function timelineView({ names, tracks }, seconds) {
  const ROW = 18;
  const MOST_ROWS = 40;
  const MOST_HEIGHT = 12000;
  const whole = Math.max(seconds * 1e9, 1);
  const colours = names.map(colourOf);
  let [from, span] = [0, whole];
  let height = ROW;
  const shown = [];
  for (const track of tracks) {
    let rows = 1;
    for (let i = 2; i < track.slices.length; i += 4) rows = Math.max(rows, track.slices[i] + 1);
    if (height > MOST_HEIGHT || track.slices.length === 0) continue;
    shown.push({ ...track, top: height + ROW });
    height += (Math.min(rows, MOST_ROWS) + 1) * ROW + 4;
  }
  const canvas = element("canvas", { role: "img", ariaLabel: "Timeline" });
  canvas.style.height = `${height}px`;
  const detail = element("p", { className: "detail" });

  function drawAxis(pen, width, style) {
    const step = 10 ** Math.ceil(Math.log10((span * 60) / width));
    for (let time = Math.ceil(from / step) * step; time < from + span; time += step) {
      const x = ((time - from) / span) * width;
      pen.fillStyle = style.getPropertyValue("--rule");
      pen.fillRect(x, 0, 1, height);
      pen.fillStyle = style.getPropertyValue("--faint");
      pen.fillText(`${+(time / 1e6).toFixed(6)} ms`, x + 3, 12);
    }
  }

  function draw() {
    const width = canvas.clientWidth;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    drawAxis(pen, width, style);
    for (const { name, slices, top } of shown) {
      pen.fillStyle = style.color;
      pen.fillText(name, 3, top - 5);
      const drawnTo = new Array(MOST_ROWS).fill(-1);
      for (let i = 0; i < slices.length; i += 4) {
        const depth = slices[i + 2];
        const left = Math.max(((slices[i] - from) / span) * width, 0);
        const right = Math.min(((slices[i] + slices[i + 1] - from) / span) * width, width);
        if (right < 0 || left > width || depth >= MOST_ROWS || right < drawnTo[depth]) continue;
        drawnTo[depth] = Math.max(right, left + 1);
        pen.fillStyle = colours[slices[i + 3]];
        pen.fillRect(left, top + depth * ROW, Math.max(right - left - 0.5, 1), ROW - 1);
        if (right - left < 30) continue;
        pen.fillStyle = "#1c2128";
        pen.fillText(names[slices[i + 3]].slice(0, (right - left) / 7.5), left + 3, top + depth * ROW + 13);
      }
    }
  }

  function show(newFrom, newSpan) {
    span = Math.min(Math.max(newSpan, 100), whole);
    from = Math.min(Math.max(newFrom, 0), whole - span);
    draw();
  }

  const zoom = (factor, share = 0.5) => show(from + share * span * (1 - factor), span * factor);

  function describe({ offsetX, offsetY }) {
    const { slices = [], top = 0 } = shown.findLast((track) => track.top <= offsetY) ?? {};
    const pixel = span / canvas.clientWidth;
    const time = from + offsetX * pixel;
    detail.textContent = "";
    for (let i = 0; i < slices.length && slices[i] <= time + pixel; i += 4) {
      if (slices[i + 2] !== Math.floor((offsetY - top) / ROW) || slices[i] + slices[i + 1] < time - pixel) continue;
      detail.textContent = `${names[slices[i + 3]]}: ${duration(slices[i + 1] / 1e9)}, from ${duration(slices[i] / 1e9)}`;
    }
  }

  canvas.onpointermove = (event) => (event.buttons ? show(from - (event.movementX * span) / canvas.clientWidth, span) : describe(event));
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 0.7 : 1 / 0.7, event.offsetX / canvas.clientWidth);
  };
  new ResizeObserver(draw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  const button = (text, onclick) => element("button", { onclick }, text);
  const buttons = element("p", {}, button("Zoom in", () => zoom(0.5)), " ", button("Zoom out", () => zoom(2)), " ", button("Whole run", () => show(0, whole)));
  const hidden = tracks.length - shown.length;
  return element("div", {}, buttons, canvas, detail, hidden > 0 ? note(`${hidden} threads are left out.`) : "");
}
