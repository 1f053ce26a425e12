<?php

declare(strict_types=1);

namespace RsIpc\Tests;

/** Another process, and a conversation with it in lines. It is killed at clean-up, or when the test dies. */
final class Child
{
    /** The process that signals go to: for a request it is FPM's worker, not cgi-fcgi. */
    public int $pid;

    /** @var resource */
    private $process;
    /** @var resource */
    private $input;
    /** @var resource */
    private $output;
    private string $unread = '';
    private ?int $status = null;

    /**
     * Starts any program. Its standard error is mixed into its output.
     *
     * @param list<string> $command
     * @param array<string, string> $env added to the test's own
     * @param resource|null $input where send() writes, if not to the program's standard input
     * @param int $endSignal what ends it at clean-up; a server may have processes of its own to end
     */
    public function __construct(array $command, array $env = [], $input = null, private int $endSignal = SIGKILL)
    {
        $this->process = proc_open(
            ['setpriv', '--pdeathsig', $endSignal === SIGKILL ? 'KILL' : 'TERM', ...$command],
            [['pipe', 'r'], ['pipe', 'w'], ['redirect', 1]],
            $pipes,
            null,
            $env + getenv(),
        );
        $this->input = $input ?? $pipes[0];
        $this->output = $pipes[1];
        stream_set_blocking($this->output, false);
        $this->pid = $this->poll()['pid'];
        defer($this->end(...));
    }

    /** Gives the child's hear() a line. */
    public function send(string $line = 'go'): self
    {
        fwrite($this->input, "$line\n");
        return $this;
    }

    /** Waits for the next line. */
    public function line(): string
    {
        while (!str_contains($this->unread, "\n")) {
            if (!$this->read()) {
                fail("process $this->pid ended where a line was expected. It left: $this->unread");
            }
        }
        [$line, $this->unread] = explode("\n", $this->unread, 2);
        return $line;
    }

    /** Waits for the next line, which must be a number. */
    public function number(): float
    {
        $line = $this->line();
        return is_numeric($line) ? (float) $line : $this->unexpected('a number', $line);
    }

    /** Waits for the next line, which must be this one. */
    public function expect(string $expected): self
    {
        $line = $this->line();
        if ($line !== $expected) {
            $this->unexpected("'$expected'", $line);
        }
        return $this;
    }

    /** Waits for the closure to return and the process to end cleanly, and gives what was returned. */
    public function result(): mixed
    {
        $line = $this->line();
        if (!str_starts_with($line, Script::RESULT)) {
            $this->unexpected('a result', $line);
        }
        assertSame('', $this->output(), 'output after the result');
        assertSame(0, $this->wait(), 'exit status');
        return unserialize(base64_decode(substr($line, strlen(Script::RESULT))));
    }

    /** Waits for the end of the output, and gives all that was not yet read. */
    public function output(): string
    {
        while ($this->read()) {
            continue;
        }
        [$rest, $this->unread] = [$this->unread, ''];
        return $rest;
    }

    /** Waits for the process to end. Gives its exit status, or 128 plus the signal that ended it. */
    public function wait(): int
    {
        eventually(fn () => !$this->poll()['running'], "process $this->pid to end");
        return $this->status;
    }

    public function signal(int $signal): self
    {
        assertTrue(posix_kill($this->pid, $signal), "signalling process $this->pid");
        return $this;
    }

    /** Returns once the process stands still. */
    public function stop(): self
    {
        return $this->signal(SIGSTOP)->awaitState('T');
    }

    /** Stops the process again and again until it is caught where the condition holds. It runs in between. */
    public function stopWhen(callable $condition, string $what): void
    {
        eventually(function () use ($condition) {
            $this->stop();
            $isCaught = $condition();
            if (!$isCaught) {
                $this->resume();
            }
            return $isCaught;
        }, $what);
    }

    public function resume(): self
    {
        return $this->signal(SIGCONT);
    }

    /** Returns once the process is dead. */
    public function kill(): void
    {
        killProcess($this->pid);
    }

    /** Returns once the process sleeps in the kernel: after its last say(), that is the wait which follows. */
    public function awaitSleep(): self
    {
        return $this->awaitState('S');
    }

    private function awaitState(string $state): self
    {
        eventually(
            fn () => (processState($this->pid) ?? fail("process $this->pid ended: {$this->output()}")) === $state,
            "process $this->pid to be in state $state",
        );
        return $this;
    }

    /** False at the end of the output. */
    private function read(): bool
    {
        $ready = [$this->output];
        $none = null;
        // A signal makes this warn and give false; the caller then comes back.
        if (@stream_select($ready, $none, $none, (int) PATIENCE) === 0) {
            fail("process $this->pid fell silent. It left: $this->unread");
        }
        $chunk = stream_get_contents($this->output);
        $this->unread .= $chunk;
        return $chunk !== '' || !feof($this->output);
    }

    private function unexpected(string $expected, string $line): never
    {
        // A child that fails says why over several lines: let it finish.
        usleep(200_000);
        $rest = $this->unread . stream_get_contents($this->output);
        fail("expected $expected from process $this->pid, got: $line\n$rest");
    }

    /** @return array{pid: int, running: bool} */
    private function poll(): array
    {
        $state = proc_get_status($this->process);
        if (!$state['running']) {
            // PHP 8.2 gives the status only once.
            $this->status ??= $state['signaled'] ? 128 + $state['termsig'] : $state['exitcode'];
        }
        return $state;
    }

    private function end(): void
    {
        if ($this->status === null) {
            // A pool's workers outlive it by a moment, in which they could make their namespace anew.
            $children = $this->endSignal === SIGKILL ? childrenOf($this->poll()['pid']) : [];
            proc_terminate($this->process, $this->endSignal);
            proc_terminate($this->process, SIGCONT);
            $this->wait();
            // With the group of each, since a pool's guard may die before it has ended those.
            array_map(fn (int $pid) => [posix_kill(-$pid, SIGKILL), posix_kill($pid, SIGKILL)], $children);
            awaitDeath(...$children);
        }
        fclose($this->input);
        proc_close($this->process);
    }
}
