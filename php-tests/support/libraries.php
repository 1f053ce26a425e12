<?php

declare(strict_types=1);

/**
 * Loads libraries such as `Illuminate` or `Symfony/Component/Lock`: Composer's, after `composer install`
 * in bridge/, and otherwise the distribution's from the include path.
 */
function loadLibraries(string ...$libraries): void
{
    $composer = __DIR__ . '/../../bridge/vendor/autoload.php';
    foreach ($libraries as $library) {
        require_once is_file($composer) ? $composer : "$library/autoload.php";
    }
    if (!is_file($composer) && !extension_loaded('redis')) {
        include_once 'Predis/autoload.php';
    }
}
