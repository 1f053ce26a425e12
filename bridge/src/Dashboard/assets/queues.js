// Queues, their jobs and their workers.

const JOB_STATES = ['ready', 'delayed', 'running', 'failed', 'done'];

const ago = time => isPresent(time) ? duration(state.overview.time - time) : '–';
const queuePlace = (name, jobState) => ({view: 'queues', queue: name.ref, state: jobState});

function queueBadge(queue) {
    if (queue.paused) {
        return badge('paused', 'warn');
    }
    if (queue.workers === 0) {
        return !queue.running && badge('no worker', queue.ready > 0 ? 'bad' : 'muted');
    }
    return isPresent(queue.workers) && badge(plural(queue.workers, 'worker'), 'good');
}

function pauseButton({name, paused}) {
    const verb = paused ? 'Resume' : 'Pause';
    const click = () => act({do: verb.toLowerCase(), queue: name.ref});
    return can('pause') && button(verb, click, {key: 'pause', 'aria-label': `${verb} ${name.text}`});
}

function queuesCard(title, queues, footer) {
    const jobs = (label, jobState) => [label, queue => queue[jobState] > 0
        ? h('a', {href: hashOf(queuePlace(queue.name, jobState)), class: jobState === 'failed' && 'bad'}, count(queue[jobState]))
        : h('span', {class: 'muted'}, count(queue[jobState])), 'number'];
    const none = can('list')
        ? empty('No queues yet', 'A queue appears with its first job.')
        : empty('No queues are known', 'A broker may be unable to list them. Name them: ', h('code', {}, 'rsipc dashboard --queue=mail'));
    return card(title, queues.length === 0 ? none : table(queues, queue => queue.name.ref, [
        ['Queue', queue => link(queuePlace(queue.name), h('strong', {}, queue.name.text))],
        ['Status', queueBadge],
        jobs('Ready', 'ready'),
        jobs('Delayed', 'delayed'),
        jobs('Running', 'running'),
        jobs('Failed', 'failed'),
        ['Longest wait', queue => ago(queue.oldestReadyAt), 'number'],
        can('stats') && ['Size', fill, 'number'],
        can('pause') && ['Actions', pauseButton, 'actions'],
    ]), footer);
}

const queuesView = {
    render: ({queues}) => [heading('Queues'), can('queue') ? queuesCard(null, queues, unlistedNote('queues')) : lackOf('queues')],
};

const jobStateOf = place => place.state ?? (can('list') ? 'ready' : 'failed');
const isListable = jobState => can(jobState === 'failed' ? 'failed' : 'list');

const queueView = {
    // A broker shows its failed jobs only by handing them out, and Gearman then stores each one anew.
    loadsOnce: () => !can('list'),
    load: place => can('list') ? read('jobs', {queue: place.queue, state: jobStateOf(place), after: place.after})
        : isListable(jobStateOf(place)) ? read('failed', {queue: place.queue, length: place.length}) : {jobs: []},
    render({queues, scheme}, page, place) {
        const queue = queues.find(queue => queue.name.ref === place.queue);
        const name = queue?.name ?? {ref: place.queue, text: textOf(place.queue)};
        const jobState = jobStateOf(place);
        const here = queuePlace(name, jobState);
        const none = !isListable(jobState) ? empty(`${scheme}:// cannot list ${jobState} jobs`, 'A broker shows a job only to the worker that takes it.')
            : place.after ? empty('No more jobs', 'Those that were here have moved on.') : empty(`No job is ${jobState}`);
        const tab = tabState => h('a', {href: hashOf(queuePlace(name, tabState)), 'aria-current': tabState === jobState && 'page'},
            tabState[0].toUpperCase() + tabState.slice(1), ' ',
            tabState !== 'done' && badge(count(queue?.[tabState]), tabState === 'failed' && queue?.failed > 0 ? 'bad' : 'muted'));
        return [
            heading(name.text, queue && [queueBadge(queue), pauseButton(queue)]),
            queue && can('stats') && h('div', {class: 'charts four', key: 'charts'}, queueCharts([queue], state.timeline.points(name.ref))),
            h('section', {class: 'card', key: 'jobs'},
                h('header', {class: 'row'}, h('nav', {class: 'grow', 'aria-label': 'State'}, JOB_STATES.map(tab)),
                    !can('list') && isListable(jobState) && button('Read again', () => refresh({reload: true}))),
                loaded(page, ({jobs, next, isWhole, more}) => [
                    jobs.length === 0 ? none : jobsTable(name, jobs, jobState),
                    (next || place.after) && h('footer', {class: 'row', key: 'pages'},
                        h('span', {class: 'grow'}, jobState === 'failed' ? 'The first to fail come first.' : jobState === 'ready' && 'The next to run come first.'),
                        place.after && h('a', {class: 'button', key: 'first', href: hashOf(here)}, 'First page'),
                        next && h('a', {class: 'button', key: 'next', href: hashOf({...here, after: next})}, 'Next page')),
                    isWhole === false && h('footer', {class: 'row', key: 'more'}, more
                        ? h('a', {class: 'button', href: hashOf({...here, length: more})}, 'Show more')
                        : h('span', {}, 'More have failed. ', h('code', {}, 'rsipc failed'), ' lists them.')),
                ])),
        ];
    },
};

const jobCell = (queue, job) => [
    button(job.title || job.id.text, () => showJob(queue, job), {class: 'link', key: 'open'}),
    job.title && h('small', {class: 'name'}, job.id.text),
];

const progressCell = job => [
    percent(job.progress),
    job.message && h('span', {class: 'muted'}, ` ${job.message}`),
    h('progress', {class: 'accent', value: job.progress, max: 1, 'aria-label': 'Progress'}),
];

function jobsTable(queue, jobs, jobState) {
    const firstLine = text => text?.match(/^.{0,160}/u)[0];
    return table(jobs, job => job.id.ref, [
        ['Job', job => jobCell(queue, job)],
        jobState === 'running' && ['Worker', job => mono(job.worker ?? '–')],
        jobState === 'running' && ['Progress', progressCell],
        jobState === 'done' && ['Result', job => job.result?.replace(/\s+/g, ' ').slice(0, 160)],
        jobs.some(job => job.error) && ['Error', job => job.error && h('span', {class: 'bad'}, firstLine(job.error))],
        jobState === 'delayed' && ['Due', job => job.dueAt > state.overview.time ? `in ${duration(job.dueAt - state.overview.time)}` : 'after its group', 'number'],
        ['Attempts', job => count(job.attempts), 'number'],
        ['Age', job => ago(job.pushedAt), 'number'],
        ['Actions', job => jobButtons(queue, job), 'actions'],
    ]);
}

function jobButtons(queue, job) {
    const action = (verb, question) => button(verb, () => act({do: verb.toLowerCase(), queue: queue.ref, id: job.id.ref}, question), {'aria-label': `${verb} job ${job.id.text}`});
    const subject = `The job ${job.id.text} of ${queue.text}`;
    return [
        job.state === 'failed' && action('Retry'),
        job.state !== 'failed' && job.state !== 'done' && can('cancel') && action('Cancel', {
            title: 'Cancel this job?',
            text: `${subject} will count as failed. A worker that has it goes on until it next reports.`,
            verb: 'Cancel the job',
        }),
        // A broker cannot forget a job, but a framework's record of failed jobs can.
        job.state !== 'running' && (can('lookup') || namespace().label !== '') && [' ', action('Forget', {
            title: 'Forget this job?',
            text: `${subject} will be deleted, with all that is known of it. That cannot be undone.`,
            verb: 'Forget the job',
        })],
    ];
}

function showJob(queue, job) {
    showDetails(job.title || job.id.text, [
        ['Id', mono(job.id.text)],
        ['Queue', queue.text],
        ['State', badge(job.state, {failed: 'bad', done: 'good'}[job.state] ?? 'accent')],
        ['Attempts', job.attempts],
        ['Pushed', job.pushedAt && date(job.pushedAt)],
        ['Due', job.dueAt && date(job.dueAt)],
        ['Priority', job.priority || null],
        ['Group', job.group],
        ['Worker', job.worker],
        ['Progress', (job.state === 'running' || job.message) && progressCell(job)],
    ], [
        ['Error', job.error],
        ['Payload', job.payload ?? (job.state !== 'done' && 'Null, or a value that this PHP cannot decode')],
        ['Result', job.result],
        ['Trace', job.trace],
    ], jobButtons(queue, job));
}

const workersView = {
    load: () => can('list') ? read('running') : {jobs: [], isWhole: true},
    render({queues, scheme}, running) {
        const none = can('list') ? empty('No job is running') : empty(`${scheme}:// does not tell which jobs run`);
        return [heading('Workers'), !can('queue') ? lackOf('queues') : [
            card('Running jobs', loaded(running, ({jobs}) => jobs.length === 0 ? none : table(jobs, job => `${job.queue.ref} ${job.id.ref}`, [
                ['Worker', job => mono(job.worker ?? '–')],
                ['Queue', job => link(queuePlace(job.queue, 'running'), job.queue.text)],
                ['Job', job => jobCell(job.queue, job)],
                ['Progress', progressCell],
                ['Attempt', job => count(job.attempts), 'number'],
                ['Actions', job => jobButtons(job.queue, job), 'actions'],
            ])), running?.isWhole === false && 'More are running. Each queue lists all its own.'),
            queues.length > 0 && card('By queue', table(queues, queue => queue.name.ref, [
                ['Queue', queue => link(queuePlace(queue.name), queue.name.text)],
                ['Status', queueBadge],
                ['Running', queue => count(queue.running), 'number'],
                ['Ready', queue => count(queue.ready), 'number'],
            ])),
        ]];
    },
};
