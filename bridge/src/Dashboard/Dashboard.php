<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use LogicException;
use RsIpc\Operations\Scope;
use RsIpc\Operations\Scopes;
use RsIpc\Support\Extension;
use RsUnsupportedException;
use RuntimeException;
use ValueError;

/**
 * @internal Answers a caller who is authorised. All is at one address: the page, with `?read=` the JSON that it
 * shows, and with `?do=` its actions.
 */
final class Dashboard
{
    public function __construct(private readonly Scopes $scopes)
    {
    }

    public static function isForPage(Request $request): bool
    {
        return in_array($request->method, ['GET', 'HEAD'], true) && $request->header('x-requested-with') === null;
    }

    /** @param string $csrfToken for the page to send back, where a framework checks one */
    public function handle(Request $request, string $csrfToken = ''): Response
    {
        // A link from another site may lead to the page. It has no Origin.
        $isForPage = self::isForPage($request);
        if ($request->isCrossOrigin() && !($isForPage && $request->header('origin') === null)) {
            return Response::error(403, 'This request comes from another site.');
        }
        if ($isForPage) {
            return Page::response($csrfToken);
        }
        // No form can send this header, and a script of another site only with leave.
        if ($request->header('x-requested-with') !== 'XMLHttpRequest') {
            return Response::error(403, 'This request does not come from the dashboard.');
        }
        try {
            Extension::ensureLoaded('The dashboard');
            return Response::json(match ($request->method) {
                'GET' => $this->read($request),
                'POST' => ['message' => (new Actions($this->scope($request)))->perform($request)],
                default => throw new Refusal(405, 'The dashboard takes GET and POST.'),
            });
        } catch (Refusal $refusal) {
            return Response::error($refusal->status, $refusal->getMessage());
        } catch (ValueError | RsUnsupportedException $mistake) {
            return Response::error(400, $mistake->getMessage());
        } catch (RuntimeException | LogicException $failure) {
            return Response::error(503, $failure->getMessage());
        }
    }

    /** @return array<array-key, mixed> */
    private function read(Request $request): array
    {
        $filter = $request->optional('filter') ?? '';
        $overview = fn (): Overview => new Overview($this->scope($request));
        $jobs = fn (): JobBrowser => new JobBrowser($this->scope($request));
        $keys = fn (): KeyBrowser => new KeyBrowser($this->scope($request)->table($request->required('table')));
        return match ($request->required('read')) {
            'namespaces' => array_map(self::describe(...), $this->scopes->all()),
            'findings' => $overview()->findings(),
            'overview' => $overview()->describe($filter, withHolds: $request->optional('holds') !== null),
            'running' => $jobs()->running(),
            'jobs' => $jobs()
                ->page($request->required('queue'), $request->required('state'), $request->optional('after')),
            'failed' => $jobs()->firstFailed($request->required('queue'), $request->optional('length')),
            'keys' => $keys()->list($request->optional('prefix') ?? ''),
            'value' => $keys()->entry($request->optional('key') ?? ''),
            default => throw new Refusal(404, 'There is no such report.'),
        };
    }

    /** The first, unless another is named. */
    private function scope(Request $request): Scope
    {
        $id = $request->optional('ns');
        foreach ($this->scopes->all() as $scope) {
            if ($id === null || self::describe($scope)['id'] === $id) {
                return $scope;
            }
        }
        throw new Refusal(404, 'There is no such namespace.');
    }

    /** @return array{id: string, name: string, label: string} with an id that stays when other namespaces come or go */
    private static function describe(Scope $scope): array
    {
        return [
            'id' => hash('xxh32', "{$scope->name()} $scope->label"),
            'name' => Display::line($scope->name()),
            'label' => Display::line($scope->label),
        ];
    }
}
