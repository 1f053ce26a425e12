--TEST--
Sessions survive cache:clear, and a killed request does not block its session
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Http\Request;
use Illuminate\Session\Middleware\StartSession;
use Illuminate\Support\Facades\Route;
use RsIpc\Tests\Laravel\App;


$app = new App(shmDsn());
$id = str_repeat('a', 40);
$visit = fn () => spawn(
    function () use ($app, $id) {
        $laravel = $app->boot();
        Route::get('/', static function (Request $request) {
            say('visit ' . $request->session()->increment('visits'));
            return hear();
        })->middleware(StartSession::class)->block(600, 600);
        return $laravel->handle(Request::create('/', cookies: ['shop_session' => $id]))->getContent();
    },
);

assertSame('go', $visit()->expect('visit 1')->send()->result());
assertSame(0, $app->artisan('cache:clear')->wait());
$killed = $visit()->expect('visit 2');
$next = $visit();
$killed->kill();
assertSame('go', $next->expect('visit 2')->send()->result());
echo "ok\n";
?>
--EXPECT--
ok
