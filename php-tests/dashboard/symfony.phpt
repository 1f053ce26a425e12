--TEST--
In Symfony the dashboard is behind the firewall, and shows the application's messages
--FILE--
<?php

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Kernel;
use RsIpc\Tests\Symfony\Message;
use Symfony\Bundle\SecurityBundle\SecurityBundle;

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/mounted.php';

App::loadLibraries();
loadLibraries('Symfony/Bundle/SecurityBundle');
preg_match_all('/^```yaml\n(.*?)^```$/ms', file_get_contents(__DIR__ . '/../../docs/dashboard.md'), $blocks);
[$route, $role] = $blocks[1];
file_put_contents($routes = tempFolder() . '/routes.yaml', $route);
$dsn = shmDsn();
$boot = function (string $environment, string $yaml = '', array $bundles = []) use ($routes, $dsn) {
    $app = new App(<<<YAML
        framework:
            router: {resource: '$routes', utf8: true}
            messenger:
                transports: {async: '$dsn'}
                routing: {'RsIpc\Tests\Symfony\Message': async}
        $yaml
        YAML);
    $kernel = new Kernel($app->folder, $environment, $bundles);
    $kernel->boot();
    return $kernel;
};
$status = fn (Kernel $kernel, ...$arguments) => $kernel->handle(dashboardRequest(...$arguments))->getStatusCode();

$kernel = $boot('dev');
assertSame(200, $status($kernel, ''));
foreach (strangersRequests() as $index => $request) {
    assertSame(403, $kernel->handle($request)->getStatusCode(), "stranger $index");
}
$kernel->getContainer()->get('messenger.default_bus')->dispatch(new Message('hello'));
$answer = $kernel->handle(dashboardRequest('read=jobs&queue=async&state=ready'))->getContent();
[$job] = json_decode($answer, true)['jobs'] ?? fail($answer);
assertSame(Message::class, $job['title']);
assertContains('hello', $job['payload']);
$forget = "do=forget&queue=async&id={$job['id']['ref']}";

$kernel = $boot('prod');
assertSame([403, 403], [$status($kernel, ''), $status($kernel, $forget)]);
assertContains('set rsipc.dashboard_role', $kernel->handle(dashboardRequest(''))->getContent());
assertContains('needs the SecurityBundle', $boot('dev', $role)->handle(dashboardRequest(''))->getContent());

$manager = Kernel::MAJOR_VERSION < 6 ? 'enable_authenticator_manager: true' : '';
$kernel = $boot('prod', $role . <<<YAML
    security:
        $manager
        password_hashers: {Symfony\Component\Security\Core\User\InMemoryUser: plaintext}
        providers:
            staff: {memory: {users: {ada: {password: a, roles: [ROLE_ADMIN]}, bob: {password: b, roles: [ROLE_USER]}}}}
        firewalls: {main: {http_basic: ~, stateless: true}}
    YAML, [new SecurityBundle()]);
$as = fn (string $name) => ['PHP_AUTH_USER' => $name, 'PHP_AUTH_PW' => $name[0], 'REMOTE_ADDR' => '203.0.113.7'];
assertSame([401, 401, 403], [$status($kernel, ''), $status($kernel, $forget), $status($kernel, $forget, $as('bob'))]);
assertSame(403, $status($kernel, $forget, $as('ada') + ['HTTP_ORIGIN' => 'http://evil.example']));
assertSame(403, $status($kernel, $forget, $as('ada') + ['HTTP_X_REQUESTED_WITH' => null]));
assertCounts($queue = new RsQueue('async', backend: $dsn), ready: 1);
assertSame(200, $status($kernel, $forget, $as('ada'), host: 'shop.example'));
assertCounts($queue);
echo "ok\n";
?>
--EXPECT--
ok
