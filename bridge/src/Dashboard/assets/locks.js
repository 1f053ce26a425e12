// Who holds each lock and semaphore, and who waits.

const processName = ({host, pid}) => isPresent(pid) ? [host, pid].filter(isPresent).join(':') : 'unknown process';
const andMore = (shown, inAll) => inAll > shown && h('small', {}, shown > 0 ? `and ${count(inAll - shown)} more` : `${count(inAll)} waiting`);

function holdsSummary({names, waiters, oldest, estimated}, noun) {
    const held = `${estimated ? 'About ' : ''}${plural(names, noun)} in use`;
    return [held, waiters > 0 && `${count(waiters)} waiting`, isPresent(oldest) && `the oldest for ${duration(oldest)}`].filter(Boolean).join(', ');
}

function holderLine(holder) {
    return h('div', {title: holder.owner && `Owner: ${holder.owner}`},
        mono(processName(holder)),
        isPresent(holder.age) && ` for ${duration(holder.age)}`,
        [
            holder.permits && badge(plural(holder.permits, 'permit')),
            holder.shared && !holder.permits && badge('shared'),
            holder.detached && badge('detached', isPresent(holder.ttl) ? 'muted' : 'warn'),
            isPresent(holder.ttl) && badge(`ends in ${duration(holder.ttl)}`),
        ].filter(Boolean).map(mark => [' ', mark]));
}

function locksTable(locks, areLocks) {
    const unlock = ({name}) => act({do: 'unlock', lock: name.ref}, {
        title: 'Release this lock?',
        text: `Every hold on ${name.text} will end, whoever has it by then. A holder that lives goes on working, beside the next one. That cannot be undone.`,
        verb: 'Release the lock',
    });
    const waiter = ({age, ...process}) => h('div', {}, mono(processName(process)), isPresent(age) && h('span', {class: 'warn'}, ` for ${duration(age)}`));
    return table(locks, lock => lock.name.ref, [
        [areLocks ? 'Lock' : 'Semaphore', lock => mono(lock.name.text)],
        ['Held by', lock => [lock.holders.map(holderLine), andMore(lock.holders.length, lock.holdersInAll)]],
        ['Waiting', lock => [lock.waiting.map(waiter), andMore(lock.waiting.length, lock.waiters)]],
        areLocks && can('force') && ['Actions', lock => button('Unlock', () => unlock(lock), {'aria-label': `Unlock ${lock.name.text}`}), 'actions'],
    ]);
}

const locksView = {
    holds: true,
    load: ({filter}) => filter ? read('overview', {filter, holds: 1}) : state.overview,
    render(overview, found, {filter}) {
        if (!can('lock') && !can('semaphore')) {
            return [heading('Locks'), lackOf('locks')];
        }
        const section = (title, noun, entries, totals) => card(title,
            entries.length > 0 ? locksTable(entries, noun === 'lock') : empty(filter ? `No ${noun} in use has that in its name` : `No ${noun} is held`),
            entries.length > 0 && [
                `${holdsSummary(totals, noun)}.`,
                totals.names > entries.length && ` These ${entries.length} have the most waiters or are the oldest.`,
            ]);
        return [
            heading('Locks', search('Part of a name', filter, filter => ({view: 'locks', filter}))),
            loaded(found, ({locks, semaphores, totals}) => [
                can('lock') && section(null, 'lock', locks, totals.locks),
                (semaphores.length > 0 || !can('lock')) && section('Semaphores', 'semaphore', semaphores, totals.semaphores),
            ]),
            !can('holders') && h('p', {class: 'muted', key: 'lacking'}, `${overview.scheme}:// does not tell who waits, or for how long a hold has lasted.`),
        ];
    },
};
