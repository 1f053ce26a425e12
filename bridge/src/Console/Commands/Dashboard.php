<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Text;
use RsIpc\Dashboard\Standalone;
use RsIpc\Dashboard\WebServer;
use SensitiveParameter;
use Symfony\Component\Console\Input\InputOption;

/** @internal */
final class Dashboard extends Command
{
    protected function configure(): void
    {
        $queue = 'A queue to show, on a broker that cannot list them';
        $this->setName('dashboard')
            ->setDescription('Serve a live page on 127.0.0.1, until Ctrl-C')
            ->setHelp('Open the address that it prints. Whoever has that address can read and change everything.')
            ->addOption('queue', null, InputOption::VALUE_REQUIRED | InputOption::VALUE_IS_ARRAY, $queue)
            ->addOption('port', 'p', InputOption::VALUE_REQUIRED, 'The port; 0 takes any that is free', '0');
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $shown = Text::printable(rsipc_namespace($backend)['dsn']);
        $port = $arguments->integer('port', 0, 65535);
        // A request with an absurd Content-Length is enough to end the server. Its token must end with it: until
        // the next one listens, any user can take the port, and an open page would send them the token.
        while (true) {
            $site = new Standalone(bin2hex(random_bytes(16)), $backend, $arguments->options('queue'));
            $server = new WebServer($site, $port);
            $port = $server->port;
            // A browser sends a fragment to no server, so the token stays out of logs.
            $url = "http://127.0.0.1:$port/#token=$site->token";
            $answer->give(['url' => $url, 'port' => $port, 'token' => $site->token], <<<TEXT
                The dashboard of $shown is at

                    $url

                From another machine, first run: ssh -L $port:127.0.0.1:$port THIS-HOST
                Ctrl-C ends it.
                TEXT);
            while (($line = $server->nextLine()) !== null) {
                $answer->error($line);
            }
            $answer->error("PHP's web server has ended. It starts again with a new token.");
        }
    }
}
