<?php

declare(strict_types=1);

namespace RsIpc\Support;

use SensitiveParameter;
use SensitiveParameterValue;

/**
 * A DSN, which may have a password. No dump or trace shows its text, and serialize() refuses it.
 *
 * @internal
 */
final class Dsn
{
    private const STATUS = '/([?&]\s*status\s*=)([^&]+)/i';

    private readonly SensitiveParameterValue $text;

    /** @param int $id tells DSNs apart within this process, where a hash would let a password be guessed */
    private function __construct(#[SensitiveParameter] string $text, public readonly int $id)
    {
        $this->text = new SensitiveParameterValue($text);
    }

    /** @param string|null $text by default the INI setting rsipc.backend */
    public static function from(#[SensitiveParameter] ?string $text): self
    {
        /** @var array<string, int> $ids */
        static $ids = [];
        $text = Extension::backend($text);
        return new self($text, $ids[$text] ??= count($ids));
    }

    public function reveal(): string
    {
        return (string) $this->text->getValue();
    }

    /** Whether the state is in this machine's files or kernel, and so belongs to a user. */
    public function isLocal(): bool
    {
        return preg_match('#^(local|shm|flock|sysv)://#i', $this->reveal()) === 1;
    }

    /** Of any variety: `redis` covers rediss:// and redis+cluster:// too. */
    public function hasScheme(string ...$schemes): bool
    {
        return preg_match('#^(' . implode('|', $schemes) . ')s?[+:]#i', $this->reveal()) === 1;
    }

    public function hasOption(string $name): bool
    {
        return preg_match("/[?&]\\s*$name\\s*=/i", $this->reveal()) === 1;
    }

    public function option(string $name): ?string
    {
        $match = [];
        preg_match("/[?&]\\s*$name\\s*=([^&]*)/i", $this->reveal(), $match);
        return isset($match[1]) ? rawurldecode(trim($match[1])) : null;
    }

    public function withOption(string $name, string $value): self
    {
        $text = $this->reveal();
        return self::from($text . (str_contains($text, '?') ? '&' : '?') . "$name=" . rawurlencode($value));
    }

    /** The back end in which a broker's DSN has the status of jobs kept. */
    public function status(): ?self
    {
        $status = $this->option('status') ?? '';
        return $status === '' ? null : self::from($status);
    }

    /** The same broker, with another spelling of its status(). */
    public function withStatus(self $status): self
    {
        $option = '${1}' . rawurlencode($status->reveal());
        return new self((string) preg_replace(self::STATUS, $option, $this->reveal(), 1), $this->id);
    }

    /** The same namespace, as root opens it for this user. */
    public function onBehalfOf(int $user): self
    {
        return new self($this->withOption('user', (string) $user)->reveal(), $this->id);
    }
}
