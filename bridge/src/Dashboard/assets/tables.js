// Tables and their keys, atomics and rate limiters.

const tablesView = {
    render({tables, atomics, limiters}) {
        const byName = entry => entry.name.ref;
        return [heading('Tables'), !can('table') ? lackOf('tables') : [
            card(null, tables.length === 0 ? empty('No tables yet', 'A table appears with its first key.') : table(tables, byName, [
                ['Table', ({name}) => link({view: 'tables', table: name.ref}, h('strong', {}, name.text))],
                ['Keys', entry => count(entry.entries), 'number'],
                ['Hit rate', ({hits, misses}) => percent(ratio(hits, hits + misses)), 'number'],
                ['Evictions', entry => count(entry.evictions), 'number'],
                ['Size', fill, 'number'],
            ]), unlistedNote('tables')),
            atomics.length > 0 && card('Atomics', table(atomics, byName, [
                ['Atomic', ({name}) => mono(name.text)],
                ['Value', ({value}) => count(BigInt(value)), 'number'],
            ]), unlistedNote('atomics')),
            limiters.length > 0 && card('Rate limiters', table(limiters, byName, [
                ['Limiter', ({name}) => mono(name.text)],
                ['Active keys', limiter => count(limiter.keys), 'number'],
                ['Size', limiter => bytes(limiter.size), 'number'],
            ]), unlistedNote('limiters')),
        ]];
    },
};

const tableView = {
    // A search may go through every key, so it is not repeated.
    loadsOnce: () => true,
    load: ({table, prefix}) => read('keys', {table, prefix}),
    render({tables}, listing, place) {
        const entry = tables.find(entry => entry.name.ref === place.table);
        const points = state.timeline.points(place.table);
        const under = prefix => ({view: 'tables', table: place.table, prefix});
        const expiry = ({ttl}) => ttl === null ? 'never' : `in ${duration(ttl)}`;
        const show = name => read('value', {table: place.table, key: name.ref}).then(
            found => showDetails(mono(name.text), [['Expires', expiry(found)]], [['Value', found.value]]),
            error => toast(error.message),
        );
        const rate = (label, tone) => ({label, tone, value: point => point.reads(label) / point.seconds});
        return [
            heading(entry?.name.text ?? textOf(place.table), entry && [badge(plural(entry.entries, 'key')), h('span', {}, isPresent(entry.used) && fill(entry))]),
            isPresent(entry?.hits) && h('div', {class: 'charts two', key: 'charts'},
                hitRateChart([entry], points),
                chart({title: 'Reads', points, format: perSecond, series: [rate('hits', 'accent'), rate('misses', 'warn')], note: `${count(entry.evictions)} evictions in all`})),
            h('section', {class: 'card', key: 'keys'},
                h('header', {class: 'row'}, h('h2', {class: 'grow'}, 'Keys'), search('Start of a key', place.prefix, under)),
                loaded(listing, ({keys, prefixes, found, isWhole}) => keys.length === 0 ? empty(place.prefix ? 'No key starts with that' : 'The table is empty') : [
                    prefixes.length > 0 && h('div', {class: 'row prefixes'}, prefixes.map(({name, keys}) =>
                        h('a', {class: 'button', href: hashOf(under(name.ref))}, mono(name.text), ' ', badge(count(keys) + (isWhole ? '' : '+'))))),
                    table(keys, key => key.name.ref, [
                        ['Key', ({name}) => button(name.text, () => show(name), {class: 'link name'})],
                        ['Expires', expiry, 'number'],
                    ]),
                    h('footer', {}, keys.length < found || !isWhole
                        ? `${keys.length} of ${isWhole ? '' : 'more than '}${plural(found, 'key')}. A longer prefix shows others.`
                        : plural(found, 'key')),
                ])),
        ];
    },
};
