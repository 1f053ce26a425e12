// Line charts of a Timeline's points, each under its latest figures or those at the pointer.

const SHORTEST_SPAN = 60;
let pointedTime = null;

/** Each series has a `label`, a `tone` and a `value` for a point. `lack` says why there is nothing to draw. */
function chart({title, points, series, format, note, lack, top, present}) {
    const end = points.at(-1)?.time;
    const span = Math.max(SHORTEST_SPAN, end - points[0]?.time);
    const values = series.map(({value}) => points.map(value));
    const highest = top || Math.max(0, ...values.flat());
    const x = time => (100 - 100 * (end - time) / span).toFixed(2);
    const y = value => (100 - 100 * Math.min(1, value / (highest || 1))).toFixed(2);
    const pointed = pointedTime === null ? -1 : points.findIndex(point => point.time >= pointedTime);
    const point = time => {
        pointedTime = time;
        render();
    };
    const on = {
        pointermove(node, event) {
            const {left, width} = node.getBoundingClientRect();
            point(end - span * (1 - (event.clientX - left) / width));
        },
        pointerleave: () => point(null),
    };
    const line = ({tone}, index) => runs(points.map(({time}, at) => isPresent(values[index][at]) && [x(time), y(values[index][at])]))
        .map(run => [
            index === 0 && h('path', {class: `area ${tone}`, d: `M${run[0][0]},100L${run.join('L')}V100Z`}),
            h('path', {class: tone, d: `M${run.join('L')}h0`}),
        ]);
    const isDrawn = !lack && values.flat().some(isPresent);

    return h('figure', {class: 'card chart', key: title},
        h('figcaption', {},
            h('h2', {}, title),
            h('div', {class: 'figures'}, series.map(({label, tone}, index) => {
                const value = lack ? null : values[index].at(pointed) ?? (pointed < 0 ? present : null);
                return h('span', {class: 'muted'}, h('b', {class: value ? tone : null}, format(value)), ` ${label}`);
            })),
            !lack && h('small', {}, note)),
        h('div', {class: 'plot'}, isDrawn
            ? [
                h('small', {}, highest > 0 && format(highest)),
                h('svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': `${title} in the last ${duration(span)}`, on},
                    series.map(line).reverse(),
                    pointed >= 0 && h('path', {class: 'muted', d: `M${x(points[pointed].time)},0V100`})),
            ]
            : h('p', {}, lack || (points.length === 0 ? 'Measuring…' : 'None since this page was opened'))),
        h('div', {class: 'axis muted'}, isDrawn && [
            h('span', {}, `${duration(span)} ago`),
            h('span', {}, pointed < 0 ? 'now' : clock(points[pointed].time)),
        ]));
}

/** Splits a list at its gaps. */
function runs(items) {
    const all = [[]];
    items.forEach(item => item ? all.at(-1).push(item) : all.push([]));
    return all.filter(run => run.length > 0);
}

function queueCharts(queues, points) {
    const lack = queues.length === 0 && 'No queues';
    const total = name => sum(queues, queue => queue[name]);
    const rate = name => point => point.jobs(name) / point.seconds;
    const mean = (time, jobs) => [{label: 'a job', tone: 'accent', value: point => ratio(point.jobs(time), point.jobs(jobs))}];
    return [
        {
            title: 'Throughput', format: perSecond, note: `${count(total('done'))} done in all`,
            series: [{label: 'done', tone: 'accent', value: rate('done')}, {label: 'pushed', tone: 'muted', value: rate('pushed')}],
        },
        {
            title: 'Waiting time', format: duration, series: mean('waitTime', 'started'),
            note: `${duration(ratio(total('waitTime'), total('started')))} over all jobs`,
        },
        {
            title: 'Run time', format: duration, series: mean('runTime', 'ended'),
            note: `${duration(ratio(total('runTime'), total('started') - total('running')))} over all jobs`,
        },
        {
            title: 'Failures', format: perMinute, note: `${count(total('failures'))} failed in all`,
            series: [{label: 'failed', tone: 'bad', value: rate('failures')}, {label: 'retried', tone: 'warn', value: rate('retried')}],
        },
    ].map(options => chart({...options, points, lack}));
}

/** All that can be drawn where queues have no totals. */
const backlogChart = (queues, points) => chart({
    title: 'Backlog', points, format: count, present: sum(queues, queue => queue.ready), lack: queues.length === 0 && 'No queues',
    series: [{label: 'ready', tone: 'accent', value: point => point.ready}],
});

function hitRateChart(tables, points) {
    const hitRate = total => ratio(total('hits'), total('hits') + total('misses'));
    return chart({
        title: 'Hit rate', points, format: percent, top: 1,
        series: [{label: 'of reads', tone: 'good', value: point => hitRate(point.reads)}],
        note: `${percent(hitRate(name => sum(tables, table => table[name])))} over all reads`,
        lack: tables.length === 0 ? 'No tables' : tables.every(table => table.hits === null) && 'This back end counts no hits',
    });
}

function memoryChart(memory, points) {
    return chart({
        title: 'Memory', points, format: bytes, top: memory.limit, present: memory.used,
        series: [{label: memory.limit ? `of ${bytes(memory.limit)}` : 'used', tone: fillTone(memory), value: point => point.memory}],
        note: memory.limit ? `${percent(memory.used / memory.limit)} of ${memory.label}` : 'No limit is set',
    });
}
