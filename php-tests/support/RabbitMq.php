<?php

declare(strict_types=1);

namespace RsIpc\Tests;

/** A RabbitMQ node on loopback ports of its own, which ends at clean-up in the process that started it. */
final class RabbitMq
{
    public const USER = 'tester';
    public const PASSWORD = 'hunter2-secret';

    private const COOKIE = 'rsipc-tests';

    public Child $process;

    /** @param int $port for AMQP. The next three are for TLS, Erlang's distribution and epmd. */
    private function __construct(public readonly string $folder, public readonly int $port)
    {
    }

    /** The node of with-brokers.php, or else one for this process. Only a node of its own may be disturbed. */
    public static function shared(): self
    {
        $folder = getenv('RSIPC_TEST_RABBITMQ');
        if ($folder && is_file("$folder/port")) {
            return new self($folder, (int) file_get_contents("$folder/port"));
        }
        $server = self::start();
        putenv("RSIPC_TEST_RABBITMQ=$server->folder");
        return $server;
    }

    /** RSIPC_TEST_RABBITMQ_SERVER names another `rabbitmq-server`, beside which its `erl` is on PATH. */
    public static function start(): self
    {
        $server = new self(tempFolder(), self::freePorts(4));
        $server->configure();
        new Child(['epmd', '-address', '127.0.0.1', '-port', (string) ($server->port + 3)]);
        $server->launch();
        file_put_contents("$server->folder/port", $server->port);
        return $server;
    }

    /** Kills the node if it lives, and starts it again with what it has on disk. */
    public function restart(): void
    {
        if (processState($this->process->pid) !== null) {
            $this->process->kill();
        }
        $this->launch();
    }

    /**
     * A DSN on a new virtual host. RSIPC_TEST_QUEUE_TYPE=quorum chooses the type of its queues.
     *
     * @param array<string, string|int|float> $options
     */
    public function dsn(array $options = []): string
    {
        $host = uniqueName();
        $user = self::USER;
        $this->evaluate(<<<ERLANG
            ok = rabbit_vhost:add(<<"$host">>, <<"tests">>),
            ok = rabbit_auth_backend_internal:set_permissions(
                <<"$user">>, <<"$host">>, <<".*">>, <<".*">>, <<".*">>, <<"tests">>)
            ERLANG);
        $options += ['timeout' => PATIENCE, 'queue_type' => getenv('RSIPC_TEST_QUEUE_TYPE') ?: null];
        $query = http_build_query($options, encoding_type: PHP_QUERY_RFC3986);
        return "amqp://$user:" . self::PASSWORD . "@127.0.0.1:$this->port/$host?$query";
    }

    /** Runs Erlang in the node, in a hundredth of the time that rabbitmqctl takes to start. Gives the value as text. */
    public function evaluate(string $code): string
    {
        $address = '127.0.0.1:' . ($this->port + 2);
        $call = 'echo "$1." | erl_call -R -address "$2" -c "$3" -e';
        $reply = runCommand(['sh', '-c', $call, 'sh', $code, $address, self::COOKIE]);
        return preg_match('/^\{ok, (.*)\}$/s', trim($reply), $match) ? $match[1] : fail("$code gave $reply");
    }

    /** @return list<int> the process ids of the clients that are connected to a DSN's virtual host */
    public function clientsOf(string $dsn): array
    {
        $host = trim(parse_url($dsn, PHP_URL_PATH), '/');
        $names = $this->evaluate(<<<ERLANG
            binary_to_list(iolist_to_binary([io_lib:format("~s ", [Name]) || Pid <- rabbit_networking:connections(),
                [{vhost, <<"$host">>}, {_, Told}] <- [catch rabbit_reader:info(Pid, [vhost, client_properties])],
                {<<"connection_name">>, _, Name} <- Told]))
            ERLANG);
        preg_match_all('/:(\d+)/', $names, $found);
        return array_map(intval(...), $found[1]);
    }

    public function log(): string
    {
        return (string) @file_get_contents("$this->folder/log");
    }

    /** The first of so many in a row, below the kernel's own range. */
    private static function freePorts(int $count): int
    {
        do {
            $first = random_int(2_200, 2_500) * 4 + 1_000;
            $listen = fn (int $port) => @stream_socket_server("tcp://127.0.0.1:$port");
        } while (in_array(false, array_map($listen, range($first, $first + $count - 1)), true));
        return $first;
    }

    private function configure(): void
    {
        runCommand([
            ...['openssl', 'req', '-x509', '-nodes', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1'],
            ...['-subj', '/CN=rabbitmq', '-keyout', "$this->folder/key.pem", '-out', "$this->folder/cert.pem"],
        ]);
        [$user, $password, $tlsPort] = [self::USER, self::PASSWORD, $this->port + 1];
        file_put_contents("$this->folder/plugins", '[].');
        // Erlang's own format, because it spares the start the translation of rabbitmq.conf.
        file_put_contents("$this->folder/rabbitmq.config", <<<ERLANG
            [{rabbit, [
                {tcp_listeners, [{"127.0.0.1", $this->port}]},
                {ssl_listeners, [{"127.0.0.1", $tlsPort}]},
                {ssl_options, [{certfile, "$this->folder/cert.pem"}, {keyfile, "$this->folder/key.pem"}]},
                {default_user, <<"$user">>},
                {default_pass, <<"$password">>}
            ]}].
            ERLANG);
    }

    private function launch(): void
    {
        remove("$this->folder/log");
        $program = getenv('RSIPC_TEST_RABBITMQ_SERVER') ?: '/usr/lib/rabbitmq/bin/rabbitmq-server';
        $this->process = new Child(['sh', '-c', 'cd && exec "$0" >output 2>&1', $program], [
            'HOME' => $this->folder,
            'ERL_EPMD_ADDRESS' => '127.0.0.1',
            'ERL_EPMD_PORT' => (string) ($this->port + 3),
            // The script then becomes the node, so that a signal reaches it.
            'RUNNING_UNDER_SYSTEMD' => 'true',
            'RABBITMQ_CONF_ENV_FILE' => "$this->folder/none",
            'RABBITMQ_CONFIG_FILE' => "$this->folder/rabbitmq.config",
            'RABBITMQ_ADVANCED_CONFIG_FILE' => "$this->folder/none.config",
            'RABBITMQ_DIST_PORT' => (string) ($this->port + 2),
            'RABBITMQ_ENABLED_PLUGINS_FILE' => "$this->folder/plugins",
            'RABBITMQ_LOG_BASE' => $this->folder,
            'RABBITMQ_LOGS' => "$this->folder/log",
            'RABBITMQ_MNESIA_BASE' => "$this->folder/data",
            'RABBITMQ_NODENAME' => 'rabbit@localhost',
            // One scheduler, and no busy waiting.
            'RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS' => '+S 1:1 +SDcpu 1:1 +sbwt none +sbwtdcpu none +sbwtdio none'
                . ' +stbt u -start_epmd false -kernel inet_dist_use_interface {127,0,0,1} -setcookie ' . self::COOKIE,
        ]);
        $hasEnded = fn (): bool => processState($this->process->pid) === null;
        eventually(fn () => $hasEnded() || str_contains($this->log(), 'startup complete'), 'RabbitMQ to start', 170);
        if ($hasEnded()) {
            fail('RabbitMQ did not start: ' . file_get_contents("$this->folder/output") . $this->log());
        }
    }
}
