--TEST--
In Laravel the dashboard is behind the gate, and shows and retries the application's failed jobs
--FILE--
<?php

use Illuminate\Auth\GenericUser;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Foundation\Http\Middleware\VerifyCsrfToken;
use Illuminate\Http\Request;
use Illuminate\Session\Middleware\StartSession;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Gate;
use Illuminate\Support\Facades\Route;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/mounted.php';

$settings = ['app.debug' => false, 'app.key' => str_repeat('k', 32), 'app.cipher' => 'AES-256-CBC'];
$app = (new App($dsn = shmDsn(), $settings + ['session.same_site' => 'lax']))->boot();
$app->register(Illuminate\Encryption\EncryptionServiceProvider::class);
App::createFailedJobsTable();
$user = null;
$app['auth']->resolveUsersUsing(function () use (&$user) {
    return $user;
});
$kernel = $app->make(Kernel::class);

// The manual's own lines.
preg_match_all('/^```php\n(.*?)^```$/ms', file_get_contents(__DIR__ . '/../../docs/dashboard.md'), $blocks);
class_alias(Route::class, 'Route');
class_alias(Gate::class, 'Gate');
Route::middleware([StartSession::class, VerifyCsrfToken::class])->group(fn () => eval($blocks[1][0]));

$send = fn ($request) => $kernel->handle(Request::createFromBase($request));
$status = fn (...$arguments) => $send(dashboardRequest(...$arguments))->getStatusCode();
$read = fn (string $query)
    => json_decode($body = $send(dashboardRequest("read=$query"))->getContent(), true) ?? fail($body);

assertSame([200, 200], [$status(''), $status('read=overview', ['REMOTE_ADDR' => '172.18.0.1'], host: 'shop.test')]);
assertSame(200, $status('read=overview', ['HTTP_X_REAL_IP' => '10.0.0.1', 'HTTP_FORWARDED' => 'for="[::1]:80"']));
foreach (strangersRequests() as $index => $request) {
    assertSame(403, $send($request)->getStatusCode(), "stranger $index");
}
$app['env'] = 'production';
assertSame([403, 403], [$status(''), $status('read=overview')]);
assertContains('define the gate viewRsipc', $send(dashboardRequest(''))->getContent());

eval($blocks[1][1]);
foreach (['local', 'production'] as $app['env']) {
    foreach ([null, new GenericUser(['is_admin' => false])] as $user) {
        assertSame([403, 403], [$status(''), $status('read=overview')]);
    }
}
$user = new GenericUser(['is_admin' => true]);
assertSame(200, $status('read=overview', ['REMOTE_ADDR' => '203.0.113.7'], host: 'shop.example'));

dispatch(new TalkingJob('a'));
$job = $app['queue']->pop();
$job->delete();
$app['queue.failer']->log('rsipc', 'default', $job->getRawBody(), new DomainException('No mailbox'));
Cache::lock('report', 100)->get();
$overview = $read('overview&holds=1');
assertSame(['report'], array_column(array_column($overview['locks'], 'name'), 'text'));
[['name' => $queue, 'failed' => $failed]] = $overview['queues'];
assertSame(['default', 1], [$queue['text'], $failed]);
[$job] = $read("jobs&state=failed&queue={$queue['ref']}")['jobs'];
assertSame(TalkingJob::class, $job['title']);
assertContains('No mailbox', $job['error']);
assertContains('{main}', $job['trace']);

// The page has the token that Laravel's own middleware wants.
$page = $send(dashboardRequest(''));
assertContains("frame-ancestors 'none'", $page->headers->get('Content-Security-Policy'));
preg_match('/name="csrf-token" content="(\w+)"/', $page->getContent(), $token);
$cookies = ['shop_session' => $app['session']->getId()];
$retry = "do=retry&queue={$queue['ref']}&id={$job['id']['ref']}";
assertSame(419, $status($retry, [], $cookies));
assertSame(403, $status($retry, ['HTTP_X_CSRF_TOKEN' => $token[1], 'HTTP_ORIGIN' => 'http://evil.example'], $cookies));
assertSame(200, $status($retry, ['HTTP_X_CSRF_TOKEN' => $token[1]], $cookies));
assertSame([['a'], []], [App::drain(), $app['queue.failer']->all()]);

// Another application's lock is not on the page, and no request releases it.
$foreign = new RsLock('blog_cache:report', backend: $dsn);
$foreign->acquire();
$unlock = fn (string $name) => $status("do=unlock&lock=$name", ['HTTP_X_CSRF_TOKEN' => $token[1]], $cookies);
assertSame([404, true], [$unlock('blog_cache:report'), $foreign->isLocked()]);
assertSame(200, $unlock($overview['locks'][0]['name']['ref']));
echo "ok\n";
?>
--EXPECT--
ok
