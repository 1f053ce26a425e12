// Where the page is, what it asks the server, and when.

const POLL_SECONDS = 2;
const FINDINGS_SECONDS = 15;
/** Slow looks are followed by a rest of this many times their length, which leaves the back end in peace. */
const REST = 10;
const TIMEOUT_SECONDS = 30;
const TOKEN_KEY = 'rsipc token';
const SECTIONS = {overview: 'Overview', queues: 'Queues', workers: 'Workers', locks: 'Locks', tables: 'Tables'};

const state = {
    /** The parameters in the address's fragment. */
    place: {},
    namespaces: null,
    overview: null,
    timeline: null,
    /** What the view has loaded, or the Error of that. */
    data: null,
    findings: null,
    /** Why the last look failed. */
    error: null,
    isLive: true,
};

const parameters = values => new URLSearchParams(Object.entries(values).filter(([, value]) => isPresent(value)));
const hashOf = place => `#${parameters({ns: state.place.ns, ...place})}`;

const namespace = () => state.namespaces?.find(({id}) => id === state.place.ns) ?? state.namespaces?.[0];

function go(place) {
    if (location.hash === hashOf(place)) {
        refresh({reload: true});
    }
    location.hash = hashOf(place);
}

function viewOf({view, queue, table}) {
    return new Map([
        ['queues', queue ? queueView : queuesView],
        ['workers', workersView],
        ['locks', locksView],
        ['tables', table ? tableView : tablesView],
    ]).get(view) ?? overviewView;
}

async function request(method, values) {
    const token = localStorage.getItem(TOKEN_KEY);
    const headers = {
        'X-Requested-With': 'XMLHttpRequest',
        'X-CSRF-Token': document.querySelector('meta[name=csrf-token]').content,
        'X-Rsipc-Token': token ?? '',
    };
    const options = {method, headers, redirect: 'manual', signal: AbortSignal.timeout(1000 * TIMEOUT_SECONDS)};
    const response = await fetch(`?${parameters({ns: namespace()?.id, ...values})}`, options).catch(() => {
        throw new Error('The server does not answer.');
    });
    const type = response.headers.get('Content-Type') ?? '';
    if (response.ok && type.startsWith('application/json')) {
        return response.json();
    }
    // The dashboard gives its reasons as plain text. Anything else is from the application around it.
    if (type.startsWith('text/plain')) {
        throw Object.assign(new Error((await response.text()).trim()), {wantsToken: response.status === 401});
    }
    throw new Error(response.status >= 500 ? `The application failed with status ${response.status}. See its log.` : 'Your session has ended. Reload the page to sign in.');
}

const read = (report, values) => request('GET', {read: report, ...values});

async function act(action, question) {
    if (question && !await confirmed(question)) {
        return;
    }
    document.getElementById('details').close();
    toast(await request('POST', action).then(answer => answer.message, error => error.message));
    await refresh({reload: true});
    examine();
}

/** Gives a function that runs `look` now, and from then on at intervals. A newer run outdates an older one. */
function repeating(seconds, look) {
    let latest = 0;
    let timer;
    let lastLength = 0;
    return async function run(options = {}) {
        const [mine, start] = [++latest, performance.now()];
        clearTimeout(timer);
        await look(() => mine === latest, options);
        if (mine === latest) {
            render();
            const length = state.error ? 0 : performance.now() - start;
            // One alone may be a hiccup.
            const rest = Math.max(1000 * seconds, Math.min(60_000, REST * Math.min(length, lastLength)));
            lastLength = length;
            timer = setTimeout(() => state.isLive && run(), rest);
        }
    };
}

const refresh = repeating(POLL_SECONDS, async (isLatest, {reload}) => {
    const view = viewOf(state.place);
    try {
        const hadFailed = state.error !== null;
        state.namespaces ??= await read('namespaces');
        if (state.namespaces.length === 0) {
            return;
        }
        const overview = await read('overview', {holds: view.holds && !state.place.filter ? 1 : null});
        if (!isLatest()) {
            return;
        }
        overview.memory = overview.memory.map(storageOf);
        state.timeline ??= new Timeline(namespace().id);
        state.timeline.note(overview);
        Object.assign(state, {overview, error: null});
        if (reload || state.data === null || !view.loadsOnce?.()) {
            const data = await Promise.resolve(view.load?.(state.place) ?? {}).catch(error => error);
            state.data = isLatest() ? data : state.data;
        }
        if (hadFailed) {
            examine();
        }
    } catch (error) {
        state.error = isLatest() ? error : state.error;
        // Another run of the command may serve another namespace.
        if (state.error?.wantsToken) {
            Object.assign(state, {namespaces: null, overview: null, timeline: null, findings: null});
        }
    }
});

/** Of every namespace, so that none hides its trouble. */
const examine = repeating(FINDINGS_SECONDS, async isLatest => {
    const findings = [];
    for (const {id: ns, name} of state.namespaces ?? []) {
        const found = await read('findings', {ns}).catch(error => [{found: 'The checks could not run', fix: error.message}]);
        findings.push(...found.map(finding => ({...finding, where: state.namespaces.length > 1 && name})));
    }
    state.findings = isLatest() && state.namespaces ? findings : state.findings;
});

function loaded(data, show) {
    if (data instanceof Error) {
        return h('div', {class: 'empty', role: 'alert'}, h('strong', {class: 'bad'}, 'This cannot be shown'), h('p', {}, data.message));
    }
    return data === null ? empty('Loading…') : show(data);
}

function bar() {
    const {namespaces, place, isLive, error} = state;
    const section = Object.hasOwn(SECTIONS, place.view) ? place.view : 'overview';
    const toggle = () => {
        state.isLive = !isLive;
        render();
        if (state.isLive) {
            refresh().then(examine);
        }
    };
    const choose = select => go({ns: select.value, view: place.view});
    return [
        h('strong', {class: 'brand'}, 'rsipc'),
        h('nav', {'aria-label': 'Sections'}, Object.entries(SECTIONS).map(([view, label]) =>
            h('a', {href: hashOf({view}), 'aria-current': view === section && 'page'}, label,
                view === 'overview' && problems().length > 0 && [' ', badge(problems().length, 'bad')]))),
        namespaces?.length > 1
            ? h('select', {key: `namespace ${place.ns}`, 'aria-label': 'Namespace', on: {change: choose}}, namespaces.map(({id, name, label}) =>
                h('option', {value: id, selected: id === namespace().id && ''}, `${name} (${label})`)))
            : h('span', {class: 'where name', key: 'namespace', title: namespace()?.name}, namespace()?.name),
        button(!isLive ? 'Frozen' : error ? 'Offline' : 'Live', toggle, {
            key: 'live',
            class: `live ${!isLive ? 'muted' : error ? 'bad' : 'good'}`,
            title: isLive ? 'Stop updating' : 'Update again',
        }),
    ];
}

function tokenForm() {
    const submit = form => {
        localStorage.setItem(TOKEN_KEY, form.elements.token.value.match(/[0-9a-f]{32}/)?.[0] ?? '');
        refresh().then(() => state.error?.wantsToken && toast('That is not the token of this run.'));
    };
    return card(null, h('div', {class: 'empty'},
        h('h1', {}, 'This page needs its token'),
        h('p', {}, 'Open the whole address that ', h('code', {}, 'rsipc dashboard'), ' printed, or paste it here. Each run has a new one.'),
        h('form', {class: 'row', on: {submit}},
            h('input', {name: 'token', 'aria-label': 'Token', placeholder: 'Token or address', autocomplete: 'off', required: ''}),
            h('button', {}, 'Open'))));
}

function content() {
    const {error, overview, place, data} = state;
    if (error?.wantsToken) {
        return tokenForm();
    }
    if (state.namespaces?.length === 0) {
        return card(null, empty('Nothing here uses rsipc yet', 'Choose it for a cache, a queue, locks or sessions in the settings of the application.'));
    }
    return [
        error && h('section', {class: 'card notice bad', role: 'alert', key: 'error'},
            h('h2', {}, overview ? `No news since ${clock(overview.time)}` : 'The namespace cannot be read'),
            h('p', {}, error.message),
            state.isLive && h('small', {}, 'The page keeps trying.')),
        overview ? viewOf(place).render(overview, data, place) : !error && empty('Loading…'),
    ];
}

function render() {
    const main = document.getElementById('main');
    const hadFocus = main.contains(document.activeElement);
    patch(document.getElementById('bar'), bar());
    patch(main, content());
    // The control that had the focus may have gone with its job.
    if (hadFocus && !main.contains(document.activeElement)) {
        (main.querySelector('h1') ?? main).focus({preventScroll: true});
    }
    document.title = problems().length > 0 ? `(${problems().length}) rsipc` : 'rsipc';
}

async function navigate() {
    const {token, ...place} = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    const isElsewhere = place.ns !== state.place.ns;
    if (isElsewhere) {
        state.timeline?.save();
        Object.assign(state, {overview: null, timeline: null});
    }
    Object.assign(state, {place, data: null});
    if (token) {
        localStorage.setItem(TOKEN_KEY, token);
        Object.assign(state, {namespaces: null, overview: null, timeline: null});
        history.replaceState(null, '', hashOf(place));
    }
    document.querySelectorAll('dialog').forEach(dialog => dialog.close());
    // The buttons of the last namespace would now act on this one.
    if (isElsewhere) {
        render();
    }
    await refresh();
}

addEventListener('hashchange', navigate);
addEventListener('pagehide', () => state.timeline?.save());
document.addEventListener('visibilitychange', () => !document.hidden && state.isLive && refresh());
navigate().then(examine);
