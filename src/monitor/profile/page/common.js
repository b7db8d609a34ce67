// Numbers, elements and tables. The page's script is common.js, charts.js and page.js, in this order.
/* exported bar, bytes, count, counted, greatest, legend, note, percent, seconds, sum, table */
"use strict";

const WHOLE = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const ROUNDED = new Intl.NumberFormat("en", {maximumSignificantDigits: 3});

// A mean per rank can be far below one, and must not read as none.
const count = value => (value >= 100 ? WHOLE : ROUNDED).format(value);
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = share => `${(100 * share).toFixed(1)}%`;

function seconds(value) {
    if (value <= 0) return "0 s";
    if (value >= 0.9995) return `${count(value)} s`;
    return value >= 0.9995e-3 ? `${count(value * 1e3)} ms` : `${count(value * 1e6)} \u00b5s`;
}

function bytes(value) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    const power = Math.floor(Math.log2(Math.max(value, 1)) / 10);
    return `${count(value / 1024 ** power)} ${units[power]}`;
}

// Math.max(...list) overflows the stack on a long list.
const greatest = (list, value) => list.reduce((most, item) => Math.max(most, value(item)), 0);
const sum = (list, value) => list.reduce((total, item) => total + value(item), 0);

// Strings among the children become text nodes, so a name from the user is never parsed as HTML.
function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
}

const note = text => element("p", {}, text);

// `parts` maps the classes of colours to values. A value of `full` fills the bar.
function bar(parts, full) {
    const pieces = Object.entries(parts).filter(([, value]) => value > 0).map(([className, value]) =>
        element("i", {className, style: `width: ${100 * value / full}%`}));
    return element("div", {className: "bar"}, ...pieces);
}

function legend(labels) {
    const keys = Object.entries(labels).map(([className, label]) =>
        element("span", {}, element("i", {className}), label));
    return element("div", {className: "legend"}, ...keys);
}

// A column has a `title`, a `className` and `show(row)`. With `key(row)`, the reader can sort by it.
// The table starts sorted by a column that is `isSorted`, and shows `limit` rows until asked for all.
// Returns a list of elements.
function table(columns, rows, limit = Infinity) {
    const body = element("tbody");
    const more = element("button", {hidden: rows.length <= limit});
    const sorted = [...rows];
    let showsAll = false;

    function fill() {
        const line = row => element("tr", {}, ...columns.map(({className = "", show}) =>
            element("td", {className}, show(row))));
        body.replaceChildren(...(showsAll ? sorted : sorted.slice(0, limit)).map(line));
        more.textContent = showsAll ? `Show only the first ${limit}` : `Show all ${count(rows.length)}`;
    }

    function sort({key}, head) {
        const isText = typeof key(rows[0]) === "string";
        const rises = head.ariaSort ? head.ariaSort === "descending" : isText;
        const compare = isText ? new Intl.Collator("en", {numeric: true}).compare : (a, b) => a - b;
        sorted.sort((a, b) => (rises ? 1 : -1) * compare(key(a), key(b)));
        for (const other of head.parentNode.children) other.ariaSort = null;
        head.ariaSort = rises ? "ascending" : "descending";
        fill();
    }

    const heads = columns.map(column => {
        const head = element("th", {className: column.className || ""});
        const onclick = () => sort(column, head);
        head.append(column.key ? element("button", {onclick}, column.title) : column.title);
        return head;
    });
    const whole = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
    more.onclick = () => {
        showsAll = !showsAll;
        fill();
    };
    const first = columns.findIndex(column => column.isSorted);
    if (first >= 0) sort(columns[first], heads[first]);
    else fill();
    return [element("div", {className: "scroll"}, whole), more];
}
