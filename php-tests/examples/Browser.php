<?php

declare(strict_types=1);

namespace RsIpc\Tests;

/** One tab of a headless Chromium, driven through its DevTools pipe. It ends when the pipe closes. */
final class Browser
{
    /** @var array<int, resource> */
    private array $pipes = [];
    private string $log;
    private int $lastId = 0;
    private ?string $session = null;

    public function __construct()
    {
        $profile = tempFolder();
        $this->log = "$profile/log";
        $process = proc_open(
            [
                'chromium', '--headless', '--disable-gpu', '--no-first-run', '--remote-debugging-pipe',
                '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic',
                '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
                '--disable-dev-shm-usage', "--user-data-dir=$profile",
                ...(posix_geteuid() === 0 ? ['--no-sandbox'] : []),
            ],
            [['null'], ['file', $this->log, 'w'], ['redirect', 1], ['pipe', 'r'], ['socket']],
            $this->pipes,
            null,
            ['HOME' => $profile, 'TMPDIR' => $profile] + getenv(),
        );
        stream_set_timeout($this->pipes[4], (int) PATIENCE);
        defer(function () use ($process, $profile) {
            proc_close($process);
            eventually(fn () => !exec('pgrep --full ' . escapeshellarg("[=]$profile")), "Chromium's helpers to end");
        });

        $target = $this->call('Target.createTarget', ['url' => 'about:blank']);
        $this->session = $this->call('Target.attachToTarget', $target + ['flatten' => true])['sessionId'];
        $this->call('Page.enable');
    }

    /** Returns once the page has loaded. */
    public function visit(string $url): void
    {
        $this->send('Page.navigate', ['url' => $url]);
        $this->awaitLoad();
    }

    public function reload(): void
    {
        $this->send('Page.reload');
        $this->awaitLoad();
    }

    public function evaluate(string $script): mixed
    {
        $options = ['expression' => $script, 'returnByValue' => true, 'awaitPromise' => true];
        $reply = $this->call('Runtime.evaluate', $options);
        return isset($reply['exceptionDetails']) ? fail(json_encode($reply)) : $reply['result']['value'] ?? null;
    }

    public function chooseFile(string $selector, string $path): void
    {
        $input = $this->call('Runtime.evaluate', ['expression' => "document.querySelector('$selector')"])['result'];
        $this->call('DOM.setFileInputFiles', ['objectId' => $input['objectId'], 'files' => [$path]]);
    }

    public function screenshot(string $path, int $width, int $height): void
    {
        $screen = ['width' => $width, 'height' => $height, 'deviceScaleFactor' => 1, 'mobile' => false];
        $this->call('Emulation.setDeviceMetricsOverride', $screen);
        file_put_contents($path, base64_decode($this->call('Page.captureScreenshot')['data']));
    }

    private function call(string $method, array $parameters = []): array
    {
        $id = $this->send($method, $parameters);
        do {
            $message = $this->receive();
        } while (($message['id'] ?? null) !== $id);
        return $message['result'] ?? fail("$method: " . json_encode($message));
    }

    private function send(string $method, array $parameters = []): int
    {
        $message = ['id' => ++$this->lastId, 'method' => $method, 'params' => (object) $parameters];
        fwrite($this->pipes[3], json_encode(array_filter($message + ['sessionId' => $this->session])) . "\0");
        return $this->lastId;
    }

    private function awaitLoad(): void
    {
        // The reply comes first, which tells this page's load from an earlier one's.
        while (($this->receive()['id'] ?? null) !== $this->lastId) {
            continue;
        }
        while (($this->receive()['method'] ?? null) !== 'Page.loadEventFired') {
            continue;
        }
    }

    private function receive(): array
    {
        $message = stream_get_line($this->pipes[4], 1 << 26, "\0");
        return json_decode($message ?: fail('Chromium fell silent: ' . file_get_contents($this->log)), true);
    }
}
