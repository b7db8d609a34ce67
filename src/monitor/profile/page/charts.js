// The charts whose axes are ranks: time by rank in a large job, and the matrix of traffic.
/* global bar, bytes, count, counted, element, greatest, legend, note, seconds, sum */
/* exported rankCharts, trafficChart */

const MAX_COLUMNS = 200;
const HEAT_LEVELS = 6;

const ownWork = rank => Math.max(rank.wall_seconds - rank.communication_seconds, 0);
const timeParts = rank =>
    ({work: ownWork(rank), waiting: rank.waiting_seconds, moving: rank.moving_seconds});
const TIME_LABELS = {work: "Own work", waiting: "Waiting for other ranks", moving: "Moving data"};

const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;

function blockName(block, size, rankCount) {
    const first = block * size;
    const last = Math.min(first + size, rankCount) - 1;
    return first === last ? `rank ${first}` : `ranks ${first}\u2013${last}`;
}

// Round rank numbers, as [fraction of the axis, label], for an axis of `extent` ranks.
function rankTicks(rankCount, extent) {
    const magnitude = 10 ** Math.max(Math.floor(Math.log10(rankCount / 8)), 0);
    const step = magnitude * [1, 2, 5, 10].find(factor => 8 * factor * magnitude >= rankCount);
    return Array.from({length: Math.ceil(rankCount / step)},
        (_, index) => [(index * step + 0.5) / extent, String(index * step)]);
}

function showTip(event, text) {
    const tip = Object.assign(document.getElementById("tip"), {textContent: text, hidden: !text});
    const {clientWidth, clientHeight} = document.documentElement;
    const beside = (pointer, size, room) =>
        `${Math.max(pointer + 14 + size < room ? pointer + 14 : pointer - 14 - size, 0)}px`;
    tip.style.left = 0; // so that its last place does not squeeze it
    tip.style.left = beside(event.clientX, tip.offsetWidth, clientWidth);
    tip.style.top = beside(event.clientY, tip.offsetHeight, clientHeight);
}

// `shapes` maps the classes of colours to paths, on a grid of `width` by `height` from the top left.
// One path for each colour keeps 65,536 cells quick. `describe(x, y)` gives the text for the pointer.
function plot({className, label, width, height, shapes, xTicks, yTicks, xTitle, yTitle, describe}) {
    function vector(tag, attributes) {
        const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
        for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
        return node;
    }
    const svg = vector("svg", {
        viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": label,
    });
    for (const [colour, d] of Object.entries(shapes)) svg.append(vector("path", {class: colour, d}));
    svg.onpointermove = event => {
        const area = svg.getBoundingClientRect();
        const cell = (share, cells) => Math.max(Math.min(Math.floor(share * cells), cells - 1), 0);
        showTip(event, describe(cell((event.clientX - area.x) / area.width, width),
            cell((event.clientY - area.y) / area.height, height)));
    };
    svg.onpointerleave = event => showTip(event, "");
    const tick = (axis, side) => ([fraction, text]) =>
        element("span", {className: axis, style: `${side}: ${100 * fraction}%`}, text);
    return element("div", {className: `plot ${className}`}, svg,
        ...xTicks.map(tick("x", "left")), ...yTicks.map(tick("y", "top")),
        element("span", {className: "x-title"}, xTitle), element("span", {className: "y-title"}, yTitle));
}

// A mean would hide one slow rank among many, so each column also shows its block's extremes.
function rankCharts({ranks, rank_count, hosts}) {
    const size = Math.ceil(rank_count / MAX_COLUMNS);
    const blocks = Array.from({length: Math.ceil(rank_count / size)}, () => []);
    for (const rank of ranks) blocks[Math.floor(rank.rank / size)].push(rank);
    const mean = (block, part) => sum(block, rank => timeParts(rank)[part]) / block.length;
    const lateness = rank => rank.late_seconds;
    const longest = greatest(ranks, rank => rank.wall_seconds) || 1;
    const latest = greatest(ranks, lateness);

    const times = {work: "", waiting: "", moving: "", peak: ""};
    let late = "";
    blocks.forEach((block, x) => {
        if (!block.length) return;
        let top = 1;
        for (const part of Object.keys(TIME_LABELS)) {
            const height = mean(block, part) / longest;
            top -= height;
            times[part] += box(x, top, 1, height);
        }
        if (size > 1) {
            const peak = greatest(block, ownWork) / longest;
            const stem = peak - mean(block, "work") / longest;
            times.peak += box(x, 0.985 * (1 - peak), 1, 0.015) + box(x + 0.3, 1 - peak, 0.4, stem);
        }
        if (latest) late += box(x, 1, 1, -greatest(block, lateness) / latest);
    });

    function describe(x) {
        const block = blocks[x];
        const name = blockName(x, size, rank_count);
        if (!block.length) return `There are no statistics for ${name}.`;
        function extreme(value) {
            const rank = block.reduce((a, b) => (value(b) > value(a) ? b : a));
            return `${seconds(value(rank))} on rank ${rank.rank} (${hosts[rank.node]})`;
        }
        return [size > 1 ? `The mean of ${name}` : `The time of ${name}`,
            ...Object.entries(TIME_LABELS).map(([part, label]) => `${label}: ${seconds(mean(block, part))}`),
            ...size > 1 ? [`Most own work: ${extreme(ownWork)}`] : [],
            `Kept others waiting: ${extreme(lateness)}`].join("\n");
    }

    const chart = (className, label, shapes, most, fractions) => plot({
        className, label, shapes, describe, width: blocks.length, height: 1, xTitle: "Rank", yTitle: "",
        xTicks: rankTicks(rank_count, blocks.length * size),
        yTicks: fractions.map(fraction => [1 - fraction, seconds(fraction * most)]),
    });
    const lateLabel = size > 1 ? "The longest that one rank of the column kept others waiting"
        : "How long the rank kept others waiting";
    return [
        legend(size > 1 ? {...TIME_LABELS, peak: "The most own work of one rank"} : TIME_LABELS),
        ...size > 1 ? [note(`Each column is the mean of ${size} ranks. Point at it to name its slowest rank.`)] : [],
        chart("times", "Time by rank", times, longest, [0, 0.5, 1]),
        ...latest ? [legend({late: lateLabel}), chart("lateness", lateLabel, {late}, latest, [0, 1])] : [],
    ];
}

// Returns the colour scale and the plot, for the measure "bytes" or "messages".
function heatMap({traffic: {cells, ranks_per_block: size}, rank_count}, measure) {
    const side = Math.ceil(rank_count / size);
    const most = greatest(cells, cell => cell[measure]);
    const least = cells.reduce((low, cell) => Math.min(low, cell[measure]), most);
    // A span of at least a factor of two keeps nearly even traffic from looking uneven.
    const lowest = Math.min(least, Math.floor(most / 2));
    const span = Math.log1p(most) - Math.log1p(lowest) || 1;
    const shapes = Object.fromEntries(Array.from({length: HEAT_LEVELS}, (_, level) => [`heat${level}`, ""]));
    const gap = side <= 32 ? 0.02 : 0;
    for (const cell of cells) {
        const level = Math.floor(HEAT_LEVELS * (Math.log1p(cell[measure]) - Math.log1p(lowest)) / span);
        shapes[`heat${Math.min(level, HEAT_LEVELS - 1)}`] +=
            box(cell.to + gap, cell.from + gap, 1 - 2 * gap, 1 - 2 * gap);
    }

    function describe(to, from) {
        const cell = cells.find(other => other.from === from && other.to === to);
        const amount = cell ? `${bytes(cell.bytes)} in ${counted(cell.messages, "message")}` : "nothing";
        return `From ${blockName(from, size, rank_count)} to ${blockName(to, size, rank_count)}:\n${amount}`;
    }

    const format = measure === "bytes" ? bytes : count;
    const ramp = bar(Object.fromEntries(Object.keys(shapes).map(colour => [colour, 1])), HEAT_LEVELS);
    const ticks = rankTicks(rank_count, side * size);
    return [
        element("span", {className: "scale"}, format(lowest), ramp, format(most)),
        plot({
            className: side <= 16 ? "matrix few" : "matrix", label: `The ${measure} sent between ranks`,
            width: side, height: side, shapes, describe,
            xTicks: ticks, yTicks: ticks, xTitle: "Receiving rank", yTitle: "Sending rank",
        }),
    ];
}

function trafficChart(profile) {
    let shown = heatMap(profile, "bytes");
    function choice(measure, label) {
        function onchange() {
            const next = heatMap(profile, measure);
            shown.forEach((node, index) => node.replaceWith(next[index]));
            shown = next;
        }
        const checked = measure === "bytes";
        return element("label", {},
            element("input", {type: "radio", name: "measure", value: measure, checked, onchange}), label);
    }
    const [scale, matrix] = shown;
    return [
        element("div", {className: "legend"}, choice("bytes", "Bytes"), choice("messages", "Messages"), scale),
        matrix,
    ];
}
