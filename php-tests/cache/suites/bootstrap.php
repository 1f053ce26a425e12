<?php

declare(strict_types=1);

require __DIR__ . '/../../../bridge/autoload.php';
require 'Cache/IntegrationTests/autoload.php';
require 'Psr/SimpleCache/autoload.php';
