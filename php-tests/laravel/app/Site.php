<?php

declare(strict_types=1);

namespace RsIpc\Tests\Laravel;

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Str;
use SessionHandlerInterface;

/** What a busy site stores, in a process that has booted an application. */
final class Site
{
    /** Of 20 to 200 kB. */
    public static function cachePages(int $count, ?string $store = null): void
    {
        for ($page = 0; $page < $count; $page++) {
            $isStored = Cache::store($store)->put("page:$page", str_repeat('p', 20_000 + $page * 7919 % 180_000), 3600);
            assertTrue($isStored, "storing page $page");
        }
    }

    /** Each comes once. */
    public static function receiveVisitors(int $count): void
    {
        $sessions = self::sessions();
        $data = serialize(['_token' => Str::random(40), '_previous' => ['url' => str_repeat('u', 150)]]);
        for ($visitor = 0; $visitor < $count; $visitor++) {
            $id = bin2hex(random_bytes(20));
            assertTrue($sessions->read($id) === '' && $sessions->write($id, $data), "storing session $visitor");
        }
    }

    public static function dispatchUniqueJobs(int $count): void
    {
        for ($id = 0; $id < $count; $id++) {
            $job = new UniqueJob('mail');
            $job->uniqueId = "$id";
            dispatch($job);
        }
    }

    public static function flushTags(int $count): void
    {
        for ($round = 0; $round < $count; $round++) {
            assertTrue(Cache::tags('products')->forever('list', str_repeat('t', 20_000)), "round $round");
            Cache::tags('products')->flush();
        }
    }

    public static function sessions(): SessionHandlerInterface
    {
        return app('session')->driver()->getHandler();
    }

    /** @return array<string, array<string, mixed>> stats() by name */
    public static function tables(string $dsn): array
    {
        return array_column(rsipc_inspect($dsn)['tables'], null, 'name');
    }
}
