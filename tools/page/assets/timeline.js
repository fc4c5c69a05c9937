// A track's slices come as four numbers each: start and length in nanoseconds, depth and name index.
function unpackSlices(numbers) {
  const slices = [];
  for (let i = 0; i < numbers.length; i += 4) {
    slices.push({ start: numbers[i], length: numbers[i + 1], depth: numbers[i + 2], nameIndex: numbers[i + 3] });
  }
  return slices;
}

// Draws a trace's tracks on a canvas that pans and zooms.
function timelineView({ names, tracks }, seconds) {
  const ROW = 18;
  const MAX_ROWS = 40;
  const MAX_HEIGHT = 12000;
  const fullSpan = Math.max(seconds * 1e9, 1);
  const colours = names.map(colourOf);
  let [from, span] = [0, fullSpan];
  let height = ROW;
  const shown = [];
  for (const track of tracks) {
    if (height > MAX_HEIGHT || track.slices.length === 0) continue;
    const slices = unpackSlices(track.slices);
    const rows = slices.reduce((most, slice) => Math.max(most, slice.depth + 1), 1);
    shown.push({ name: track.name, slices, top: height + ROW });
    height += (Math.min(rows, MAX_ROWS) + 1) * ROW + 4;
  }
  const canvas = element("canvas", { role: "img", ariaLabel: "Timeline" });
  canvas.style.height = `${height}px`;
  const detail = element("p", { className: "detail" });

  function drawAxis(context, width, style) {
    const step = 10 ** Math.ceil(Math.log10((span * 60) / width));
    for (let time = Math.ceil(from / step) * step; time < from + span; time += step) {
      const x = ((time - from) / span) * width;
      context.fillStyle = style.getPropertyValue("--rule");
      context.fillRect(x, 0, 1, height);
      context.fillStyle = style.getPropertyValue("--faint");
      context.fillText(`${+(time / 1e6).toFixed(6)} ms`, x + 3, 12);
    }
  }

  function draw() {
    const width = canvas.clientWidth;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const context = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    drawAxis(context, width, style);
    for (const { name, slices, top } of shown) {
      context.fillStyle = style.color;
      context.fillText(name, 3, top - 5);
      const drawnTo = new Array(MAX_ROWS).fill(-1);
      for (const { start, length, depth, nameIndex } of slices) {
        const left = Math.max(((start - from) / span) * width, 0);
        const right = Math.min(((start + length - from) / span) * width, width);
        if (right < 0 || left > width || depth >= MAX_ROWS || right < drawnTo[depth]) continue;
        drawnTo[depth] = Math.max(right, left + 1);
        context.fillStyle = colours[nameIndex];
        context.fillRect(left, top + depth * ROW, Math.max(right - left - 0.5, 1), ROW - 1);
        if (right - left < 30) continue;
        context.fillStyle = "#1c2128";
        context.fillText(names[nameIndex].slice(0, (right - left) / 7.5), left + 3, top + depth * ROW + 13);
      }
    }
  }

  function show(newFrom, newSpan) {
    span = Math.min(Math.max(newSpan, 100), fullSpan);
    from = Math.min(Math.max(newFrom, 0), fullSpan - span);
    draw();
  }

  const zoom = (factor, share = 0.5) => show(from + share * span * (1 - factor), span * factor);

  function describe({ offsetX, offsetY }) {
    const { slices = [], top = 0 } = shown.findLast((track) => track.top <= offsetY) ?? {};
    const pixel = span / canvas.clientWidth;
    const time = from + offsetX * pixel;
    detail.textContent = "";
    for (const { start, length, depth, nameIndex } of slices) {
      if (start > time + pixel) break;
      if (depth !== Math.floor((offsetY - top) / ROW) || start + length < time - pixel) continue;
      detail.textContent = `${names[nameIndex]}: ${duration(length / 1e9)}, from ${duration(start / 1e9)}`;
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
  const buttons = element("p", {}, button("Zoom in", () => zoom(0.5)), " ", button("Zoom out", () => zoom(2)), " ", button("Whole run", () => show(0, fullSpan)));
  const hidden = tracks.length - shown.length;
  return element("div", {}, buttons, canvas, detail, hidden > 0 ? note(`${hidden} threads are left out.`) : "");
}
