<?php

/*
 * session.php APP ID PLAN TIMES: requests that count visits in a session. Prints the last one's id and count.
 */

declare(strict_types=1);

require __DIR__ . '/../../support/bootstrap.php';

[, $app, $id, $plan, $times] = $argv;
$kernel = unserialize($app)->kernel();
set_exception_handler(reportFailure(...));
for ($done = 0; $done < $times; $done++) {
    $response = $kernel->visit(function ($request) use ($plan) {
        $session = $request->getSession();
        $visits = $session->get('visits', 0);
        if ($plan === 'hang') {
            // Unlike echo, this does not count as sending the headers.
            fwrite(STDOUT, "started\n");
            hear();
        }
        if ($plan === 'migrate') {
            $session->migrate(true);
        }
        if ($plan !== 'read') {
            $session->set('visits', ++$visits);
        }
        return json_encode([$session->getId(), $visits]);
    }, ['id' => $id]);
}
echo $response->getContent();
