<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use RsIpc\Symfony\Backend;
use RsSharedTable;
use SensitiveParameter;
use ValueError;

/**
 * Nearly every application has a transport called `async`. In the machine's default namespace two of them would
 * take each other's messages, so the second is refused.
 *
 * @internal
 */
final class Installation
{
    /** @var list<string> a new release keeps one of these, and so does a new secret */
    private readonly array $fingerprints;

    public function __construct(private readonly string $folder, #[SensitiveParameter] ?string $secret)
    {
        $traits = array_filter([preg_replace('#/releases/[^/]+$#', '/releases', $folder), $secret]);
        $this->fingerprints = array_values(array_map(
            static fn (string $trait): string => hash('sha256', "rsipc $trait"),
            $traits,
        ));
    }

    public function claim(Backend $backend, string $queue): void
    {
        if (preg_match('#^(shm|local)://(\?|$)#i', $backend->dsn->reveal()) !== 1) {
            return;
        }
        $ours = ['folder' => $this->folder, 'fingerprints' => $this->fingerprints];
        $claims = new RsSharedTable('symfony-transports', allowedClasses: false, backend: $backend->reveal());
        if ($claims->get($queue) === $ours) {
            return;
        }
        $claims->update($queue, function (mixed $claim) use ($ours): array {
            /** @var ?array{folder: string, fingerprints: list<string>} $claim */
            if ($claim === null || array_intersect($claim['fingerprints'], $this->fingerprints) !== []) {
                return $ours;
            }
            throw new ValueError(
                "the application in {$claim['folder']} uses this queue already. Give each a namespace of its own,"
                . ' such as local://shop. To share the queue, name it with the option queue_name.',
            );
        });
    }
}
