<?php

declare(strict_types=1);

// PHP's web server runs this for every request of `rsipc dashboard`.

require __DIR__ . '/../../autoload.php';

RsIpc\Dashboard\Standalone::serveThisRequest();
