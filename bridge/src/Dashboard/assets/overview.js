// The first view: what is wrong, how things have been going, and what is busiest.

const SHOWN_FINDINGS = 5;
const STORAGE_LABELS = {memory: 'shared memory', disk: 'the disk', redis: "Redis's memory"};
const FEATURES = {
    lock: 'locks', holders: "holders' ages", force: 'unlocking', table: 'tables', queue: 'queues', list: 'lists of waiting and running jobs',
    stats: 'totals of queues', pause: 'pausing', cancel: 'cancelling', progress: 'progress',
};

const can = capability => state.overview.capabilities.includes(capability);

/** Other programs may fill a file system before the limit is reached. */
const storageOf = ({kind, location, used, limit, free}) => ({
    label: STORAGE_LABELS[kind] ?? kind,
    location,
    used,
    limit: isPresent(free) ? Math.min(limit ?? Infinity, used + free) : limit,
});

const overviewView = {
    holds: true,
    render({queues, tables, memory, locks, totals, scheme}) {
        const points = state.timeline.points();
        const awaited = locks.filter(lock => lock.waiters > 0).slice(0, 5);
        const lacking = Object.entries(FEATURES).filter(([capability]) => !can(capability)).map(([, name]) => name);
        return [
            h('h1', {class: 'unseen', tabindex: -1, key: 'heading'}, 'Overview'),
            findingsNotice(),
            h('div', {class: 'charts', key: 'charts'},
                can('stats') ? queueCharts(queues, points) : can('queue') && backlogChart(queues, points),
                can('table') && hitRateChart(tables, points),
                memory.length > 0 && memoryChart(memory[0], points)),
            can('queue') && queuesCard('Queues', [...queues].sort((a, b) => b.ready - a.ready).slice(0, 8), queues.length > 8 && link({view: 'queues'}, `All ${count(queues.length)} queues`)),
            (can('lock') || can('semaphore')) && card('Awaited locks',
                awaited.length > 0 ? locksTable(awaited, true) : h('p', {class: 'muted'}, 'Nobody waits for a lock.'),
                link({view: 'locks'}, holdsSummary(totals.locks, 'lock'))),
            memory.length > 0 && card('Storage', table(memory, storage => storage.location, [
                ['Where', storage => mono(storage.location)],
                ['In', storage => storage.label],
                ['Used', fill],
            ])),
            lacking.length > 0 && h('p', {class: 'muted', key: 'lacking'}, `${scheme}:// lacks ${new Intl.ListFormat('en').format(lacking)}.`),
        ];
    },
};

/** A queue may be meant to be volatile, and the page must not be red for ever because of that. */
const isAdvice = finding => finding.check === 'volatile';
const problems = () => state.findings?.filter(finding => !isAdvice(finding)) ?? [];

function findingsNotice() {
    const notice = (tone, title, ...rest) => h('section', {class: `card notice ${tone}`, id: 'findings', key: 'findings'}, h('h2', {}, title), rest);
    if (!state.findings) {
        return notice('muted', 'Looking for problems…');
    }
    const list = findings => h('ul', {}, findings.map(({found, fix, where}) => h('li', {},
        h('strong', {}, where && `${where}: `, found.replace(/^[a-z](?=[a-z]* )/, letter => letter.toUpperCase())),
        h('small', {}, fix))));
    const folded = (title, findings) => findings.length > 0 && h('details', {key: title.replace(/\d+/, '')}, h('summary', {}, title), list(findings));
    const [urgent, advice] = [problems(), state.findings.filter(isAdvice)];
    return notice(urgent.length > 0 ? 'bad' : 'good', urgent.length > 0 ? plural(urgent.length, 'problem') : 'No problems found',
        list(urgent.slice(0, SHOWN_FINDINGS)),
        folded(`${urgent.length - SHOWN_FINDINGS} more`, urgent.slice(SHOWN_FINDINGS)),
        folded('A restart would lose jobs', advice));
}

const lackOf = what => card(null, empty(`${state.overview.scheme}:// has no ${what}`, 'Each back end has its own set of features. The manual compares them.'));
const unlistedNote = kind => state.overview.unlisted[kind] > 0 && `${count(state.overview.unlisted[kind])} more are not shown. rsipc status takes a filter.`;
