<?php

declare(strict_types=1);

namespace RsIpc\Tests;

use Closure;
use PhpToken;
use ReflectionFunction;

/** Turns a closure into a script, so that code for another process stands in the test that it belongs to. */
final class Script
{
    /** Starts the line on which a script gives what its closure returned. */
    public const RESULT = 'result: ';

    /** @var resource|null where hear() reads, in the process that runs the script */
    public static $input = null;

    /** Gives the script's path. Captured variables are copied with serialize(), and the file's imports apply. */
    public static function write(Closure $body): string
    {
        $function = new ReflectionFunction($body);
        $source = file_get_contents($function->getFileName());
        preg_match_all('/^(?:declare\(|namespace |use )[^;{]+;$/m', $source, $header);

        $path = tempPath();
        file_put_contents($path, sprintf(
            "<?php\n%s\nrequire %s;\nextract(unserialize(%s));\n\\%s::main(%s);\n",
            implode("\n", $header[0]),
            var_export(__DIR__ . '/bootstrap.php', true),
            var_export(serialize($function->getClosureUsedVariables()), true),
            self::class,
            self::closureAt($function, $source),
        ));
        return $path;
    }

    /** The script's side: announces its pid, runs the closure and reports the result. */
    public static function main(Closure $body): void
    {
        // Unlike getmypid(), this is the pid that the test knows, also from inside a PID namespace.
        say(readlink('/proc/self'));
        say(self::RESULT . base64_encode(serialize($body())));
    }

    private static function closureAt(ReflectionFunction $function, string $source): string
    {
        $tokens = PhpToken::tokenize($source);
        $line = $function->getStartLine();
        $starts = array_filter($tokens, fn (PhpToken $t) => $t->line === $line && $t->is([T_FUNCTION, T_FN]));
        if (count($starts) !== 1) {
            fail("a closure for another process must be the only one that starts on its line ($line)");
        }

        $code = '';
        $depth = 0;
        foreach (array_slice($tokens, array_key_first($starts)) as $token) {
            // By id, because a piece of a string can have the same text as punctuation.
            $mark = $token->id < 256 ? $token->text : '';
            if ($depth === 0 && in_array($mark, [',', ';', ')', ']', '}'], true)) {
                break;
            }
            $depth += (int) (in_array($mark, ['(', '[', '{'], true) || $token->is([T_CURLY_OPEN, T_ATTRIBUTE]));
            $depth -= (int) in_array($mark, [')', ']', '}'], true);
            $code .= $token->is(T_DIR) ? var_export(dirname($function->getFileName()), true) : $token->text;
        }
        return $code;
    }
}
