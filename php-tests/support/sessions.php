<?php

declare(strict_types=1);

/**
 * Starts a session on rsipc, in a PHP that has sessionSettings().
 *
 * @param array<string, int|bool> $options as for session_start()
 */
function startSession(string $id, array $options = []): void
{
    session_id($id);
    assertTrue(session_start($options), 'session_start()');
}

/** @return array<string, string> the settings of a PHP that calls startSession() */
function sessionSettings(string $dsn): array
{
    return [
        'session.save_handler' => 'rsipc',
        'session.save_path' => $dsn,
        'session.use_cookies' => '0',
        'session.use_strict_mode' => '0',
        'session.cache_limiter' => '',
    ];
}

/** @return array<string, string> the same, for startFpm() */
function sessionPool(string $dsn): array
{
    $pool = [];
    foreach (sessionSettings($dsn) as $name => $value) {
        $pool["php_value[$name]"] = "\"$value\"";
    }
    return $pool;
}

/** The key of a session in the table `php-sessions`. Its lock is named `php-session:` and that. */
function sessionKey(string $id): string
{
    return substr(hash('sha256', $id), 0, 40);
}

/** As PHP encodes it. */
function storedSession(string $dsn, string $id): ?string
{
    return (new RsSharedTable('php-sessions', backend: $dsn))->get(sessionKey($id));
}
