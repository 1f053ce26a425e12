<?php

declare(strict_types=1);

namespace RsIpc\Tests;

/** One tab of a headless Chromium, driven through its DevTools pipe. It ends when the pipe closes. */
final class Browser
{
    /** @var list<string> uncaught exceptions, and what a page's security policy has refused */
    public array $errors = [];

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
        $this->call('Runtime.enable');
        $this->call('Log.enable');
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

    /** Waits until the text in sight, within the element that $selector finds, has this in it. */
    public function awaitText(string $text, string $selector = 'body'): void
    {
        $script = 'document.querySelector(' . json_encode($selector) . ')?.innerText ?? ""';
        for ($end = now() + PATIENCE; !str_contains($shown = $this->evaluate($script), $text); usleep(20_000)) {
            if (now() > $end || $this->errors !== []) {
                fail("no '$text' in $selector, which has: $shown\n" . implode("\n", $this->errors));
            }
        }
    }

    /** Clicks with the mouse on the link or button whose label starts so, once there is one. */
    public function click(string $label): void
    {
        // A live page can move between the aim and the click. Then the page must not see that click.
        $aim = sprintf('{
            const within = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
            const control = [...within.querySelectorAll("a, button")]
                .find(it => it.checkVisibility() && (it.ariaLabel ?? it.innerText).startsWith(%s));
            control?.scrollIntoView({block: "center"});
            const box = control?.getClientRects()[0];
            if (box) {
                window.aim = {control, label: control.ariaLabel ?? control.innerText};
                addEventListener("click", window.guard ??= event => {
                    if (!window.aim || event.detail === 0) {
                        return;
                    }
                    const {control, label} = window.aim;
                    if (control.contains(event.target) && (control.ariaLabel ?? control.innerText) === label) {
                        window.aim = null;
                    } else {
                        event.preventDefault();
                        event.stopImmediatePropagation();
                    }
                }, {capture: true});
            }
            box && {x: box.x + box.width / 2, y: box.y + box.height / 2};
        }', json_encode($label));
        eventually(function () use ($aim) {
            if (!$mouse = $this->evaluate($aim)) {
                return false;
            }
            foreach (['mousePressed', 'mouseReleased'] as $type) {
                $event = ['type' => $type, 'button' => 'left', 'clickCount' => 1];
                $this->call('Input.dispatchMouseEvent', $event + $mouse);
            }
            return $this->evaluate('!window.aim');
        }, "a click on '$label'");
    }

    /** @param 'Tab'|'Enter'|'Escape' $key */
    public function press(string $key): void
    {
        $code = ['Tab' => 9, 'Enter' => 13, 'Escape' => 27][$key];
        $event = ['key' => $key, 'windowsVirtualKeyCode' => $code, 'text' => $key === 'Enter' ? "\r" : ''];
        $this->call('Input.dispatchKeyEvent', ['type' => 'keyDown'] + $event);
        $this->call('Input.dispatchKeyEvent', ['type' => 'keyUp'] + $event);
    }

    public function type(string $text): void
    {
        $this->call('Input.insertText', ['text' => $text]);
    }

    public function resize(int $width, int $height): void
    {
        $screen = ['width' => $width, 'height' => $height, 'deviceScaleFactor' => 1, 'mobile' => false];
        $this->call('Emulation.setDeviceMetricsOverride', $screen);
    }

    /** @param 'light'|'dark' $scheme */
    public function prefer(string $scheme): void
    {
        $feature = ['name' => 'prefers-color-scheme', 'value' => $scheme];
        $this->call('Emulation.setEmulatedMedia', ['features' => [$feature]]);
    }

    public function screenshot(string $path, int $width, int $height): void
    {
        $this->resize($width, $height);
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
        $event = json_decode($message ?: fail('Chromium fell silent: ' . file_get_contents($this->log)), true);
        if (
            ($event['method'] ?? null) === 'Runtime.exceptionThrown'
            || ($event['params']['entry']['source'] ?? null) === 'security'
        ) {
            $this->errors[] = $message;
        }
        return $event;
    }
}
