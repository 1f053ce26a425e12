<?php

declare(strict_types=1);

namespace RsIpc\Bench;

require __DIR__ . '/../../php-tests/support/bootstrap.php';
require __DIR__ . '/Chart.php';
require __DIR__ . '/Crowd.php';
require __DIR__ . '/FastCgi.php';
require __DIR__ . '/Measure.php';
require __DIR__ . '/Page.php';
require __DIR__ . '/Report.php';
require __DIR__ . '/Row.php';
require __DIR__ . '/Target.php';
require __DIR__ . '/Unit.php';

$arguments = array_slice($argv, 1);
$asJson = in_array('--json', $arguments, true);
$folder = dirname(__DIR__) . '/suites';
$known = array_map(static fn (string $file): string => basename($file, '.php'), filesIn($folder));
$wanted = array_diff($arguments, ['--json', '--publish']) ?: $known;
foreach (array_diff($wanted, $known) as $unknown) {
    fwrite(STDERR, "There is no suite '$unknown'. Choose from: " . implode(', ', $known) . "\n");
    exit(2);
}

$report = new Report($asJson);
foreach ($wanted as $suite) {
    scoped(static function () use ($folder, $suite, $report): void {
        /** @var callable(): iterable<Row> $rows */
        $rows = require "$folder/$suite.php";
        $report->addSuite($suite, $rows());
    });
}
$report->finish();
if (in_array('--publish', $arguments, true)) {
    $report->publish();
}
