<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use BackedEnum;
use Illuminate\Broadcasting\BroadcastEvent;
use Illuminate\Mail\SendQueuedMailable;
use Illuminate\Notifications\SendQueuedNotifications;
use InvalidArgumentException;
use RsIpc\Support\Names;
use Stringable;
use UnitEnum;

/**
 * A job's priority and group. They are in its payload too, so that queue:retry keeps them.
 *
 * @internal
 */
final class Placement
{
    private const PAYLOAD_KEY = 'rsipc:placement';
    private const MAX_GROUP = 255;

    private function __construct(public readonly int $priority = 0, private readonly ?string $group = null)
    {
    }

    public static function ofJob(mixed $job): self
    {
        if (!is_object($job)) {
            return new self();
        }
        $range = ['options' => ['min_range' => -100, 'max_range' => 100]];
        $priority = filter_var(self::read($job, 'queuePriority') ?? 0, FILTER_VALIDATE_INT, $range);
        if (!is_int($priority)) {
            throw self::refusal($job, 'queuePriority', 'a whole number from -100 to 100');
        }
        $group = self::read($job, 'messageGroup') ?? '';
        if (!is_string($group) && !is_int($group) && !$group instanceof Stringable) {
            throw self::refusal($job, 'messageGroup', 'a string, an integer or an enum');
        }
        return new self($priority, (string) $group === '' ? null : (string) $group);
    }

    public static function ofPayload(mixed $payload): self
    {
        /** @var array<string, array{priority?: int, group?: ?string}>|null $fields */
        $fields = is_string($payload) && str_contains($payload, '"' . self::PAYLOAD_KEY . '"')
            ? json_decode($payload, associative: true)
            : null;
        return new self($fields[self::PAYLOAD_KEY]['priority'] ?? 0, $fields[self::PAYLOAD_KEY]['group'] ?? null);
    }

    /** @return array<string, mixed> nothing for a plain job */
    public function payloadFields(): array
    {
        return $this->equals(new self())
            ? []
            : [self::PAYLOAD_KEY => ['priority' => $this->priority, 'group' => $this->group]];
    }

    /** As the back end knows it. */
    public function group(): ?string
    {
        return $this->group === null ? null : Names::fit($this->group, self::MAX_GROUP);
    }

    public function equals(self $other): bool
    {
        return $this->priority === $other->priority && $this->group === $other->group;
    }

    /**
     * A public property or method of the job, or of what Laravel has wrapped in it.
     *
     * @mago-expect analysis:string-member-selector(2)
     */
    private static function read(object $job, string $name): mixed
    {
        $inner = match (true) {
            $job instanceof SendQueuedMailable => $job->mailable,
            $job instanceof SendQueuedNotifications => $job->notification,
            $job instanceof BroadcastEvent => $job->event,
            default => null,
        };
        $value = $job->$name ?? (method_exists($job, $name) ? $job->$name() : null);
        return match (true) {
            $value === null && is_object($inner) => self::read($inner, $name),
            $value instanceof BackedEnum => $value->value,
            $value instanceof UnitEnum => $value->name,
            default => $value,
        };
    }

    private static function refusal(object $job, string $name, string $expected): InvalidArgumentException
    {
        return new InvalidArgumentException("The $name of " . get_debug_type($job) . " must be $expected.");
    }
}
