<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\ScopedCommand;
use RsIpc\Console\Text;
use RsIpc\Operations\LockSelection;
use RsIpc\Operations\Scope;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputOption;
use ValueError;

/** @internal */
final class Unlock extends ScopedCommand
{
    protected function configure(): void
    {
        $this->setName('unlock')
            ->setDescription('End every hold on some locks, whoever has them')
            ->setHelp('A holder that lives goes on working, now beside the next one. The status is 1 if one was free.')
            ->addArgument('names', InputArgument::IS_ARRAY, "The locks' names")
            ->addOption('prefix', 'p', InputOption::VALUE_REQUIRED, 'Every lock whose name starts with this')
            ->addOption('older-than', null, InputOption::VALUE_REQUIRED, 'Every lock held this long, as in 90 or 2h')
            ->addOption('detached', null, InputOption::VALUE_NONE, 'Every lock whose holds are detached')
            ->addOption('all', 'a', InputOption::VALUE_NONE, 'Every lock')
            ->addOption('dry-run', null, InputOption::VALUE_NONE, 'List their names, and change nothing');
    }

    protected function work(Arguments $arguments, Answer $answer, array $scopes): int
    {
        $names = array_values(array_unique($arguments->words('names')));
        $prefix = $arguments->text('prefix');
        $age = $arguments->option('older-than') === null ? null : $arguments->duration('older-than');
        $selects = $prefix !== null || $age !== null || $arguments->flag('detached') || $arguments->flag('all');
        if ($selects === ($names !== [])) {
            throw new ValueError('Give either the names of locks, or --prefix, --older-than, --detached or --all');
        }
        $scopes = array_values(array_filter($scopes, static fn (Scope $it): bool => $it->has('force'))) ?: $scopes;
        $names = array_map(static fn (string $name): string => self::asMeant($scopes, $name), $names);
        $prefixes = array_values(array_unique([$prefix ?? '', Text::unescaped($prefix ?? '')]));
        $selection = new LockSelection($prefixes, $age, $arguments->flag('detached'));
        $locks = $selects ? self::selected($scopes, $selection) : self::named($scopes, $names);
        if ($arguments->flag('dry-run')) {
            $found = array_column($locks, 'name');
            $lines = ['Would be unlocked: ' . count($found), ...array_map(Text::escaped(...), $found)];
            $answer->give(['matching' => $found], implode("\n", $lines));
            return self::SUCCESS;
        }
        if ($selects && $locks !== []) {
            $arguments->confirm($answer, count($locks) . ' locks will be unlocked, even if their holders are at work.');
        }

        $unlocked = [];
        foreach ($locks as ['scope' => $scope, 'name' => $name]) {
            if ($selects ? $selection->unlock($scope, $name) : $scope->unlock($name)) {
                $unlocked[] = $name;
            }
        }
        if ($selects) {
            $answer->give(['unlocked' => $unlocked, 'unknown' => []], 'Unlocked: ' . count($unlocked));
            return self::SUCCESS;
        }
        return self::tell($answer, $scopes, $names, $unlocked);
    }

    /**
     * Lists double the backslashes of a name, and Laravel's locks have many.
     *
     * @param list<Scope> $scopes
     */
    private static function asMeant(array $scopes, string $name): string
    {
        $plain = Text::unescaped($name);
        $isHeld = static fn (string $name): bool
            => array_filter($scopes, static fn (Scope $scope): bool => $scope->heldLocks($name) !== []) !== [];
        return $plain !== $name && !$isHeld($name) && $isHeld($plain) ? $plain : $name;
    }

    /**
     * @param list<Scope> $scopes
     * @return list<array{scope: Scope, name: string}>
     */
    private static function selected(array $scopes, LockSelection $selection): array
    {
        $locks = [];
        foreach ($scopes as $scope) {
            foreach ($selection->namesIn($scope) as $name) {
                $locks[] = ['scope' => $scope, 'name' => $name];
            }
        }
        return $locks;
    }

    /**
     * @param list<Scope> $scopes
     * @param list<string> $names
     * @return list<array{scope: Scope, name: string}>
     */
    private static function named(array $scopes, array $names): array
    {
        $locks = [];
        foreach ($names as $name) {
            $having = array_values(array_filter($scopes, static fn (Scope $it): bool => $it->heldLocks($name) !== []));
            if (count($having) > 1) {
                throw self::ambiguous("the lock \"$name\"", $having);
            }
            if ($having !== []) {
                $locks[] = ['scope' => $having[0], 'name' => $name];
            }
        }
        return $locks;
    }

    /**
     * @param list<Scope> $scopes
     * @param list<string> $names
     * @param list<string> $unlocked
     */
    private static function tell(Answer $answer, array $scopes, array $names, array $unlocked): int
    {
        $unknown = array_values(array_diff($names, $unlocked));
        $lines = [];
        foreach ($names as $name) {
            $template = in_array($name, $unlocked, true) ? 'Unlocked "%s".' : 'Nobody holds "%s".';
            $lines[] = sprintf($template, Text::escaped($name));
        }
        foreach ($unknown === [] || $answer->isJson ? [] : $scopes as $scope) {
            array_push($lines, ...self::nearMisses($scope, $unknown[0]));
        }
        $data = count($names) === 1
            ? ['name' => $names[0], 'unlocked' => $unknown === []]
            : ['unlocked' => $unlocked, 'unknown' => $unknown];
        $answer->give($data, implode("\n", $lines));
        return $unknown === [] ? self::SUCCESS : self::FAILURE;
    }

    /**
     * A framework puts a prefix before the name that the operator knows.
     *
     * @return list<string>
     */
    private static function nearMisses(Scope $scope, string $name): array
    {
        $found = $scope->inspect($name, 1, estimate: true, everyLock: true);
        $lines = array_map(
            static fn (array $lock): string => 'But "' . Text::escaped($lock['name']) . '" is held.',
            $found['locks'],
        );
        $elsewhere = "But a lock with that in its name is held under another lock_prefix. If it is Laravel's, use "
            . '`php artisan rsipc:unlock`.';
        return $found['totals']['locks']['others'] > 0 ? [...$lines, $elsewhere] : $lines;
    }
}
