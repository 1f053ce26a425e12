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
    // Debian's autoloader misses the class of Symfony's cache whose name is one byte.
    $wrapper = stream_resolve_include_path('Symfony/Component/Cache/Traits/ValueWrapper.php');
    if (!is_file($composer) && $wrapper !== false && !class_exists("\xA9")) {
        require_once $wrapper;
    }
}
