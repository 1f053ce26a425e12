--TEST--
The dashboard in a browser: every view and action, by mouse and keyboard, wide and narrow
--FILE--
<?php

use RsIpc\Tests\Browser;
use RsIpc\Tests\Dashboard;
use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$dashboard = new Dashboard($dsn = shmDsn());
$browser = new Browser();
$browser->resize(1280, 800);
$focused = fn () => $browser->evaluate('document.activeElement.ariaLabel ?? document.activeElement.innerText');
$tabTo = function (string $label) use ($browser, $focused) {
    for ($presses = 0; !str_starts_with($focused(), $label); $presses++) {
        assertBetween(0, 200, $presses, "presses of Tab on the way to $label");
        $browser->press('Tab');
    }
    return $browser;
};

$browser->visit("http://127.0.0.1:$dashboard->port/");
$browser->awaitText('This page needs its token');
$tabTo('Token')->type(" $dashboard->url ");
$browser->press('Enter');
$browser->awaitText('No queues yet');

$markup = '<img src=x onerror="document.title=1">' . str_repeat('w', 20);
$queue = new RsQueue('mail', maxAttempts: 1, backend: $dsn);
$queue->push(['to' => "$markup\xff"], id: 'broken');
ini_set('error_log', '/dev/null');
$queue->consume(fn () => throw new DomainException("No mailbox $markup"), maxJobs: 1);
$queue->push('newsletter', id: 'long');
($long = $queue->pop(0))->progress(0.4, 'sending');
$ids = $queue->pushMany(range(101, 130));
(new RsQueue($markup, backend: $dsn))->push(1);
$table = new RsSharedTable('cache', backend: $dsn);
$table->setMany(['user:1' => 'Ada', 'user:2' => $markup, "page:\xff" => 1, 'page:2' => 2]);
$holder = spawnHolder($dsn, 'order:42');
$waiter = spawnWaiter($dsn, 'order:42');
$permits = spawnPermitHolder($dsn, $markup, 3, 2);
file_put_contents(folderOf($dsn) . '/old.table', 'damaged');

// Trouble comes first, and the token leaves the address.
$browser->visit('about:blank');
$browser->visit($dashboard->url);
$browser->awaitText('old.table', '#findings');
$browser->awaitText($markup);
assertFalse(str_contains($browser->evaluate('location.href'), $dashboard->token));

// The charts follow the totals.
$quick = new RsQueue('quick', maxAttempts: 1, backend: $dsn);
eventually(function () use ($quick, $table, $browser) {
    $quick->pushMany([1, 2]);
    $quick->pop(0)->ack();
    $quick->pop(0)->fail('no');
    $table->getMany(['user:1', 'user:2', 'page:2', 'absent']);
    $table->stats();
    return $browser->evaluate('document.querySelectorAll(".chart:has(path):has(b[class])").length') === 6;
}, 'six charts with figures');
assertBetween(70, 80, (float) $browser->evaluate('document.querySelector(".chart:nth-child(5) b").innerText'));

$browser->click('Workers');
$browser->awaitText(gethostname() . ':' . getmypid());
$browser->awaitText('40% sending');
$browser->click('Cancel job long');
$browser->click('Cancel the job');
$browser->awaitText('No job is running');
assertThrows(RsLockLostException::class, fn () => $long->ack());

$browser->click('mail');
$browser->awaitText($ids[0]);
$browser->click('Next page');
$browser->awaitText($ids[29]);
$browser->click('Pause mail');
$browser->awaitText('paused', 'main');
assertTrue($queue->stats()['paused']);
$browser->click('Resume mail');
$browser->awaitText('The queue is resumed');

// From here by keyboard alone.
$tabTo('Failed')->press('Enter');
$browser->awaitText('No mailbox');
$tabTo('{to:')->press('Enter');
foreach (['to: "' . $markup . '\xff"', "No mailbox $markup", 'RsQueue->consume'] as $text) {
    $browser->awaitText($text, '#details');
}
$browser->press('Escape');
assertContains('{to:', $focused());
$tabTo('Retry job broken')->press('Enter');
$browser->awaitText('back in its queue');
assertStatus($queue, 'broken', state: 'ready');

$tabTo('Forget job long')->press('Enter');
$browser->awaitText('cannot be undone', '#confirmation');
assertSame('Go back', $focused());
$browser->press('Enter');
// An update leaves the focus where it is.
$queue->cancel($ids[0]);
$browser->awaitText($ids[0]);
assertSame('Forget job long', $focused());
assertStatus($queue, 'long', state: 'failed');
$browser->press('Enter');
$tabTo('Forget the job')->press('Enter');
$browser->awaitText('The job is forgotten');
assertSame(null, $queue->status('long'));

$tabTo('Tables')->press('Enter');
$browser->awaitText('Hit rate', 'thead');
$tabTo('cache')->press('Enter');
$browser->awaitText('4 keys', 'footer');
$tabTo('Start of a key')->type('page:\xff');
$browser->press('Enter');
$browser->awaitText('1 key', 'footer');
$tabTo('page:\xff')->press('Enter');
$browser->awaitText("Value\n1", '#details');
$browser->press('Escape');

// On a phone, nothing reaches past the edge.
$browser->resize(360, 700);
$views = [
    'view=queues&queue=mail&state=failed' => 'cancelled',
    'view=queues' => $markup,
    'view=overview' => 'Awaited locks',
    'view=workers' => 'By queue',
    'view=tables&table=cache' => 'user:2',
    'view=locks' => '2 permits',
];
foreach ($views as $place => $text) {
    $browser->evaluate("location.hash = '$place'");
    $browser->awaitText($text, 'main');
    assertSame(0, $browser->evaluate('document.body.parentNode.scrollWidth - document.body.clientWidth'), $place);
}
$browser->awaitText(":$holder->pid for ", 'td[data-heading="Held by"]');
$browser->awaitText(":$waiter->pid for ", 'td[data-heading="Waiting"]');
$browser->click('Unlock order:42');
$browser->click('Release the lock');
$waiter->expect('held');

$background = function (string $scheme) use ($browser) {
    $browser->prefer($scheme);
    return $browser->evaluate('Number(getComputedStyle(document.body).backgroundColor.match(/\d+/))');
};
assertTrue($background('dark') < 50 && $background('light') > 200);
assertSame(0, $browser->evaluate('document.images.length'));

// What a back end lacks is said, and not offered.
$holder = spawnHolder($dsn = flockDsn(), 'plain');
$browser->visit((new Dashboard($dsn))->url);
$browser->awaitText('flock:// lacks');
$browser->click('Queues');
$browser->awaitText('flock:// has no queues');
$browser->click('Locks');
$browser->awaitText("$holder->pid", 'tbody');
assertSame(0, $browser->evaluate('document.querySelectorAll("tbody button").length'));

(new RsQueue('elsewhere', backend: $dsn = gearmanDsn()))->push(1);
$browser->visit((new Dashboard($dsn))->url);
$browser->awaitText('1 ready', '.chart');
$browser->click('elsewhere');
// To list its failed jobs, a broker must hand them out. So only a person asks for that again.
$browser->awaitText('No job is failed');
$asked = fn (string $report) => $browser->evaluate(
    "performance.getEntriesByType('resource').filter(it => it.name.includes('read=$report')).length",
);
$looks = $asked('overview');
eventually(fn () => $asked('overview') >= $looks + 2, 'two more looks');
assertSame(1, $asked('failed'));
($queue = new RsQueue('elsewhere', backend: $dsn))->pop(PATIENCE)->fail('out of paper');
foreach (range(2, 26) as $number) {
    $queue->push($number);
    $queue->pop(PATIENCE)->fail("jam $number");
}
$browser->click('Read again');
$browser->awaitText('out of paper');
$browser->click('Show more');
$browser->awaitText('jam 26');
assertSame(26, $browser->evaluate('document.querySelectorAll("tbody tr").length'));
$browser->click('Ready');
$browser->awaitText('gearman:// cannot list ready jobs');

// The last figures stay through an outage.
$server = RedisServer::start();
(new RsQueue('remote', backend: $dsn = $server->dsn()))->push(1);
$browser->visit(($dashboard = new Dashboard($dsn))->url);
$browser->awaitText('remote');
// While another namespace loads, this one's buttons would act on it.
assertSame(0, $browser->evaluate('{
    history.replaceState(null, "", "#ns=other");
    dispatchEvent(new Event("hashchange"));
    document.querySelectorAll("main button").length;
}'));
$browser->awaitText('remote');
$dashboard->command->kill();
$browser->awaitText('The server does not answer', '[role=alert]');
$browser->awaitText('remote');
$dashboard = new Dashboard($dsn, "--port=$dashboard->port");
$browser->awaitText('This page needs its token');
assertSame([], $browser->errors);
echo "ok\n";
?>
--EXPECT--
ok
