// Fills each section of page.html from the profile.
/* global TIME_LABELS, bar, bytes, count, counted, element, greatest, legend, note, ownWork, percent,
   rankCharts, seconds, table, timeParts, trafficChart */

const MAX_RANK_ROWS = 32;
const LATEST_RANKS = 8;
const FIRST_ROWS = 20;

const numberColumn = (title, format, key) =>
    ({title, key, className: "number", show: row => format(key(row))});

// A long name is cut short, and the pointer shows all of it.
const clipped = (title, ...children) => element("div", {className: "name", title}, ...children);

function job({rank_count, hosts, cohort_version}) {
    const where = hosts.length === 1 ? `one node, ${hosts[0]}` : counted(hosts.length, "node");
    return [`${counted(rank_count, "rank")} ran on ${where}. Profiled by cohort ${cohort_version}.`];
}

const items = (lines, otherwise) => (lines.length ? lines : [otherwise]).map(line => element("li", {}, line));

function summary(profile) {
    function tile(title, format, {least, mean, most}) {
        const range = format(least) === format(most) ? "on every rank"
            : `on average, from ${format(least)} to ${format(most)}`;
        return element("div", {}, element("dt", {}, title),
            element("dd", {className: "mean"}, format(mean)), element("dd", {}, range));
    }
    return [
        tile("Wall time", seconds, profile.summary.wall_seconds),
        tile("Share spent communicating", percent, profile.summary.communication_share),
        tile(TIME_LABELS.waiting, seconds, profile.summary.waiting_seconds),
        tile(TIME_LABELS.moving, seconds, profile.summary.moving_seconds),
    ];
}

function rankTable({ranks, hosts, lateness}, rows) {
    const longest = greatest(ranks, rank => rank.wall_seconds);
    const latest = greatest(ranks, rank => rank.late_seconds);
    const blame = (isBlamed, child) => element("div", {className: isBlamed ? "blamed" : ""}, child);
    return table([
        {...numberColumn("Rank", String, ({rank}) => rank), show: ({rank}) => blame(rank === lateness.rank, rank)},
        {title: "Host", show: ({node}) => blame(node === lateness.node, clipped(hosts[node], hosts[node]))},
        {title: "Wall time", className: "wide", show: rank => bar(timeParts(rank), longest)},
        numberColumn("Own work", seconds, ownWork),
        numberColumn("Waiting", seconds, rank => rank.waiting_seconds),
        numberColumn("Moving", seconds, rank => rank.moving_seconds),
        numberColumn("Kept others waiting", seconds, rank => rank.late_seconds),
        {title: "", show: rank => bar({late: rank.late_seconds}, latest)},
    ], rows);
}

function timeByRank(profile) {
    const {ranks, rank_count, lateness} = profile;
    if (!ranks.length) return [note("No rank kept statistics.")];
    const remarks = ["Own work is the time outside communication."];
    if (lateness.is_changing) remarks.push("The late rank changes from step to step.");
    if (ranks.length < rank_count) {
        remarks.push(`The page leaves out ${counted(rank_count - ranks.length, "rank")} without statistics.`);
    }
    const introduction = note(remarks.join(" "));
    if (rank_count <= MAX_RANK_ROWS) return [introduction, legend(TIME_LABELS), ...rankTable(profile, ranks)];

    const late = ranks.filter(rank => rank.late_seconds > 0).sort((a, b) => b.late_seconds - a.late_seconds);
    const listed = late.length ? late : [...ranks].sort((a, b) => ownWork(b) - ownWork(a));
    return [
        introduction, ...rankCharts(profile),
        note(late.length ? "These ranks kept the others waiting longest."
            : "No rank kept the others waiting. These ranks did the most own work."),
        ...rankTable(profile, listed.slice(0, LATEST_RANKS)),
    ];
}

function traffic(profile) {
    const {cells, ranks_per_block: size} = profile.traffic;
    const counts = "messages, halos and the blocks of all-to-all calls";
    if (!cells.length) return [note(`No traffic was recorded. Only ${counts} count here.`)];
    const blocks = size > 1 ? ` A cell sums ${size} senders and ${size} receivers.` : "";
    return [
        note(`This counts ${counts}.${blocks} The scale is logarithmic. Point at a cell for its values.`),
        ...trafficChart(profile),
    ];
}

function messageSizes({sizes}) {
    if (!sizes.length) return [note("No messages or collective calls were recorded.")];
    const range = ({least_bytes: least, most_bytes: most}) =>
        (least === most ? bytes(least) : `${bytes(least)} to < ${bytes(most + 1)}`);
    function columns(title, field) {
        const most = greatest(sizes, size => size[field]);
        return most ? [
            {title, className: "number", show: size => (size[field] ? count(size[field]) : "")},
            {title: "", className: "narrow", show: size => bar({count: size[field]}, most)},
        ] : [];
    }
    return [
        note("These are the messages sent and the collective calls made, summed over all ranks."),
        ...table([
            {title: "Size", show: range},
            ...columns("Messages", "messages"), ...columns("Collectives", "collectives"),
        ], sizes),
    ];
}

// The table of call sites and that of routes differ only in the columns `before` and `after`.
function costTable(rows, rankCount, before, after) {
    const longest = greatest(rows, row => row.seconds);
    const mean = (title, format, field) => numberColumn(title, format, row => row[field] / rankCount);
    const split = row => bar({waiting: row.waiting_seconds, moving: row.seconds - row.waiting_seconds}, longest);
    return [
        legend({waiting: TIME_LABELS.waiting, moving: TIME_LABELS.moving}),
        ...table([
            {title: "Call", key: row => row.call, show: row => clipped(row.call, row.call)},
            ...before,
            {title: "", className: "narrow", show: split},
            {...mean("Time", seconds, "seconds"), isSorted: true},
            mean("Waiting", seconds, "waiting_seconds"),
            mean("Calls", count, "calls"),
            mean("Bytes", bytes, "bytes"),
            ...after,
        ], rows, FIRST_ROWS),
    ];
}

function place(site) {
    const details = [
        site.function,
        site.line ? `${site.file}:${site.line}` : site.file,
        site.module && `${site.module}+0x${site.offset.toString(16)}`,
    ];
    const caller = site.function && !site.place.startsWith(`${site.function}+`) ? site.function : "";
    return clipped(details.filter(Boolean).join("\n") || site.place, site.place, element("span", {}, caller));
}

function callSites({sites, ranks}) {
    if (!sites.length) return [note("No call sites were recorded.")];
    const most = {
        title: "Most on one rank", className: "number", key: site => site.most_seconds,
        show: site => `${seconds(site.most_seconds)}, rank ${site.most_rank}`,
    };
    return [
        note("Figures are means per rank. Click a heading to sort, or point at a place for its full name."),
        ...costTable(sites, ranks.length, [{title: "Place", key: site => site.place, show: place}], [most]),
    ];
}

function callsByRoute({calls, ranks}) {
    if (!calls.length) return [note("No calls were recorded.")];
    const route = call => call.route;
    return [
        note("Figures are means per rank. The route is what carried the data."),
        ...costTable(calls, ranks.length, [{title: "Route", key: route, show: route}], []),
    ];
}

function showProfile(profile) {
    document.title = `${profile.program} \u2013 cohort profile`;
    document.getElementById("program").textContent = profile.program;
    const contents = {
        job: job(profile),
        findings: items(profile.findings, "Nothing stands out."),
        advice: items(profile.advice, "There is no advice for this run."),
        summary: summary(profile),
        ranks: timeByRank(profile),
        traffic: traffic(profile),
        sizes: messageSizes(profile),
        sites: callSites(profile),
        calls: callsByRoute(profile),
    };
    for (const [id, children] of Object.entries(contents)) document.getElementById(id).append(...children);
    // This comes last, so that an error above leaves the message in place of half a page.
    document.getElementById("failure").remove();
    document.querySelector("main").hidden = false;
}

showProfile(JSON.parse(document.getElementById("profile").textContent));
