// The past that the charts show. Back ends keep only running totals, so this tab notes how they rise.

const KEPT_SECONDS = 3600;
const MOST_POINTS = 90;
/** Each point is a mean over at least this many looks, so that one job more or less does not make it jump. */
const FEWEST_STEPS = 5;

class Timeline {
    constructor(namespace) {
        this.storageKey = `rsipc timeline ${location.pathname} ${namespace}`;
        Object.assign(this, {last: null, steps: []}, JSON.parse(sessionStorage.getItem(this.storageKey)));
    }

    note({time, queues, tables, memory}) {
        const reading = {
            time,
            queues: Object.fromEntries(queues.filter(queue => isPresent(queue.started)).map(queue => [queue.name.ref, {
                pushed: queue.pushed, started: queue.started, done: queue.done, retried: queue.retried,
                failures: queue.failures, waitTime: queue.waitTime, runTime: queue.runTime,
                ended: queue.started - queue.running,
            }])),
            tables: Object.fromEntries(tables.map(({name, hits, misses}) => [name.ref, {hits, misses}])),
        };
        const ready = sum(queues, queue => queue.ready);
        const seconds = time - this.last?.time;
        // The look that follows a click comes too soon for a steady rate.
        if (seconds >= 0 && seconds < 1) {
            return;
        }
        this.steps = this.steps.filter(step => step.time > time - KEPT_SECONDS && step.time < time);
        if (seconds > 0 && seconds < KEPT_SECONDS) {
            const [queues, tables] = ['queues', 'tables'].map(kind => rises(this.last[kind], reading[kind]));
            this.steps.push({time, seconds, queues, tables, ready, memory: memory[0]?.used ?? null});
        }
        this.last = reading;
    }

    save() {
        try {
            sessionStorage.setItem(this.storageKey, JSON.stringify({last: this.last, steps: this.steps}));
        } catch {
            // Past the browser's quota, a reload starts the charts afresh.
        }
    }

    /** Spans of time, each with how far a total rose in it: over all queues or tables, or in the one named. */
    points(ref) {
        const size = Math.ceil(this.steps.length / MOST_POINTS);
        const points = [];
        for (let end = this.steps.length; end > 0; end -= size) {
            const steps = this.steps.slice(Math.max(0, end - Math.max(size, FEWEST_STEPS)), end);
            const rise = kind => total => sum(steps, step => sum(
                Object.entries(step[kind]),
                ([name, totals]) => ref === undefined || name === ref ? totals[total] : 0,
            ));
            const {time, ready, memory} = steps.at(-1);
            points.unshift({time, ready, memory, seconds: sum(steps, step => step.seconds), jobs: rise('queues'), reads: rise('tables')});
        }
        return points;
    }
}

/** Leaves out what is new or has not moved, and what has started again from 0, as after clear(). */
function rises(before, after) {
    return Object.fromEntries(Object.entries(after).filter(([ref]) => Object.hasOwn(before, ref)).flatMap(([ref, totals]) => {
        const changes = Object.entries(totals).map(([name, value]) => [name, value - before[ref][name]]).filter(([, rise]) => rise);
        return changes.length > 0 && changes.every(([, rise]) => rise > 0) ? [[ref, Object.fromEntries(changes)]] : [];
    }));
}
