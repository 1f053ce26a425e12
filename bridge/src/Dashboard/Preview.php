<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use UnitEnum;

/** @internal The start of a stored value as text. It calls no method of an object, and ends on a recursive value. */
final class Preview
{
    private const DEEPEST = 12;
    private const LONGEST_JSON = 1 << 18;
    private const TITLE_BYTES = 100;

    private string $text = '';

    private function __construct(private readonly int $room, private readonly bool $isOneLine)
    {
    }

    public static function of(mixed $value): string
    {
        $json = self::fromJson($value);
        if ($json === null && is_string($value)) {
            return Display::lines($value);
        }
        $preview = new self(Display::MOST_BYTES, isOneLine: false);
        $preview->write($json ?? $value, 0);
        return ($json === null ? '' : 'JSON ') . $preview->text;
    }

    /** What a job is: its class under Laravel and Messenger, and otherwise the start of its payload. */
    public static function title(mixed $payload): string
    {
        $json = self::fromJson($payload);
        $title = $json['displayName'] ?? (is_array($payload) ? self::messengerType($payload) : null);
        $match = [];
        $envelope = '/^O:36:\\\\"Symfony.*?Envelope\\\\0message\\\\";O:\d+:\\\\"(.+?)\\\\":/s';
        if (is_string($payload) && preg_match($envelope, substr($payload, 0, self::LONGEST_JSON), $match) === 1) {
            $title = stripslashes($match[1] ?? '');
        }
        $title ??= $payload;
        if (is_string($title)) {
            return Display::line($title, self::TITLE_BYTES);
        }
        $preview = new self(self::TITLE_BYTES, isOneLine: true);
        $preview->write($payload, 0);
        return $preview->text;
    }

    /** @param array<array-key, mixed> $payload */
    private static function messengerType(array $payload): mixed
    {
        $headers = $payload['headers'] ?? null;
        return isset($payload['body']) && is_array($headers) ? $headers['type'] ?? null : null;
    }

    /** @return ?array<array-key, mixed> */
    private static function fromJson(mixed $value): ?array
    {
        $isShortText = is_string($value) && strlen($value) <= self::LONGEST_JSON;
        $decoded = $isShortText ? json_decode($value, true, flags: JSON_BIGINT_AS_STRING) : null;
        return is_array($decoded) ? $decoded : null;
    }

    private function write(mixed $value, int $depth): void
    {
        if (is_array($value)) {
            $this->writeMembers($value, $depth);
        } elseif ($value instanceof UnitEnum) {
            $this->text .= $value::class . "::$value->name";
        } elseif (is_object($value)) {
            $properties = get_mangled_object_vars($value);
            $class = $properties['__PHP_Incomplete_Class_Name'] ?? null;
            unset($properties['__PHP_Incomplete_Class_Name']);
            $this->text .= Display::line(is_string($class) ? $class : $value::class, self::TITLE_BYTES) . ' ';
            $this->writeMembers($properties, $depth, isObject: true);
        } elseif (is_string($value)) {
            $this->text .= '"' . Display::line($value, max(40, $this->room - strlen($this->text))) . '"';
        } else {
            $this->text .= $value === null ? 'null' : var_export($value, true);
        }
    }

    /** @param array<array-key, mixed> $members */
    private function writeMembers(array $members, int $depth, bool $isObject = false): void
    {
        $isList = !$isObject && array_is_list($members);
        $this->text .= $isList ? '[' : '{';
        $separator = '';
        foreach ($members as $key => $member) {
            $this->text .= $separator . $this->newLine($depth + 1);
            $separator = $this->isOneLine ? ', ' : ',';
            if ($depth >= self::DEEPEST || strlen($this->text) >= $this->room) {
                $this->text .= '…';
                break;
            }
            // A property that is not public has its class between two NULs in front.
            $name = $isObject ? (string) preg_replace('/^\0.*?\0/', '', (string) $key) : (string) $key;
            $this->text .= $isList ? '' : Display::line($name, self::TITLE_BYTES) . ': ';
            $this->write($member, $depth + 1);
        }
        $this->text .= ($members === [] ? '' : $this->newLine($depth)) . ($isList ? ']' : '}');
    }

    private function newLine(int $depth): string
    {
        return $this->isOneLine ? '' : "\n" . str_repeat('  ', $depth);
    }
}
