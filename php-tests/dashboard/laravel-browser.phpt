--TEST--
Mounted in Laravel, the page shows each namespace, and its buttons pass the CSRF middleware
--FILE--
<?php

use RsIpc\Tests\Browser;
use RsIpc\Tests\Child;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\TalkingJob;

require __DIR__ . '/../support/bootstrap.php';

$site = new App(shmDsn(), [
    'app.key' => str_repeat('k', 32),
    'app.cipher' => 'AES-256-CBC',
    'queue.connections.rsipc.backend' => localDsn(),
]);
$app = $site->boot();
App::createFailedJobsTable();
dispatch(new TalkingJob('a'));

file_put_contents($router = "$site->folder/index.php", sprintf(<<<'PHP'
    <?php
    require %s;
    $app = unserialize(%s)->boot();
    $app->register(Illuminate\Encryption\EncryptionServiceProvider::class);
    $app['router']->match(['get', 'post'], '/admin/rsipc', RsIpc\Laravel\DashboardController::class)->middleware([
        Illuminate\Session\Middleware\StartSession::class,
        Illuminate\Foundation\Http\Middleware\VerifyCsrfToken::class,
    ]);
    $app->make(Illuminate\Contracts\Http\Kernel::class)->handle(Illuminate\Http\Request::capture())->send();
    PHP, var_export(__DIR__ . '/../support/bootstrap.php', true), var_export(serialize($site), true)));
$server = new Child([PHP_BINARY, '-q', '-S', '127.0.0.1:0', '-t', $site->folder, $router]);
preg_match('#http://[\d.:]+#', $server->line(), $address);

$browser = new Browser();
$browser->visit("$address[0]/admin/rsipc");
// The cache's namespace is the first, and the other's trouble shows all the same.
$browser->awaitText('has no worker', '#findings');
$browser->awaitText('No queues yet');
$browser->evaluate('{
    const select = document.querySelector("select");
    select.selectedIndex = 1;
    select.dispatchEvent(new Event("change"));
}');
$browser->click('default');
$browser->awaitText(TalkingJob::class);
$browser->click('Forget job');
$browser->click('Forget the job');
$browser->awaitText('The job is forgotten');
assertSame([[], []], [App::drain(), $browser->errors]);
echo "ok\n";
?>
--EXPECT--
ok
